#pragma once

#include "graph/types.h"
#include "graphfit/nn/stage.h"

namespace graphfit {

/// Any one-hop layer, with a copy for each relation. A copy sees a block whose targets are the nodes of the relation's
/// target type, with that relation's edges alone. A node's output is the sum over the relations into its type, and a
/// type with none has a copy that sees no edges.
class PerRelation final : public Stage {
 public:
  PerRelation(const Recipe<Stage>& layer, const Dims& dims);

  State forward(const Graph& graph, const State& state, Context& context) override;
  Reads reads() const override { return copies_.front()->reads(); }

 private:
  std::shared_ptr<const GraphTypes> types_;
  int64_t width_;
  std::vector<std::shared_ptr<Stage>> copies_;
};

}  // namespace graphfit
