#include "nn/typed/over_types.h"

#include "graphfit/nn/layers/sage.h"
#include "nn/typed/per_relation.h"
#include "nn/typed/relational_sage.h"

namespace graphfit {

std::shared_ptr<Stage> over_types(const Recipe<Stage>& layer, std::shared_ptr<Stage> plain, const Dims& dims) {
  if (plain->reach() != Reach::one_hop) return plain;
  const bool tells_relations_apart = std::exchange(plain, nullptr)->reads().edge_types;
  if (tells_relations_apart) return layer.make(dims);
  const Sage::Options* sage = layer.options<Sage>();
  if (sage != nullptr && (sage->reduce == Sage::Reduction::sum || sage->reduce == Sage::Reduction::mean))
    return std::make_shared<RelationalSage>(dims, sage->reduce == Sage::Reduction::mean);
  return std::make_shared<PerRelation>(layer, dims);
}

}  // namespace graphfit
