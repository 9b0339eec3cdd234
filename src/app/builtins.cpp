#include "graphfit/app/builtins.h"

#include "data/readers/readers.h"
#include "graphfit/data/mixing_generator.h"
#include "graphfit/nn/gcn.h"
#include "graphfit/nn/gin.h"
#include "graphfit/nn/sage.h"
#include "graphfit/sampling/weighted_sampler.h"
#include "graphfit/train/config.h"

namespace graphfit {

Registry builtins() {
  Registry registry;
  registry.add<Gcn>("gcn");
  registry.add<Sage>("sage");
  registry.add<Gin>("gin");

  registry.add<SumReadout>("sum");
  registry.add<MeanReadout>("mean");
  registry.add<MaxReadout>("max");

  registry.add<ShuffleSampler>("shuffle");
  registry.add<WeightedSampler>("weighted");

  registry.add<Adam>("adam");
  registry.add<AdamW>("adamw");
  registry.add<Sgd>("sgd");

  registry.add<CrossEntropy>("cross_entropy");
  registry.add<Accuracy>("accuracy");
  registry.add<MacroF1>("macro_f1");

  registry.add<NormalizeRows>("normalize_rows");
  registry.add<RemoveEdges>("remove_edges");
  registry.add<MixingGenerator>("mixing");
  add_readers(registry);
  return registry;
}

}  // namespace graphfit
