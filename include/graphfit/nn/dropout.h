#pragma once

#include "graphfit/nn/stage.h"
#include "graphfit/ops/dropout.h"

namespace graphfit {

/// Dropout on node features, with a mask that does not depend on packing. It does nothing in evaluation.
class Dropout : public Stage {
 public:
  explicit Dropout(double rate) : rate_(rate) {}

  State forward(const Graph& graph, const State& state, Context& context) override {
    if (!is_training()) return state;
    const Tensor keys = graph.keys(Level::node).slice(0, 0, state.node.size(0));  // a block's targets come first
    return state.with_node(dropout(state.node, rate_, keys, context.key(*this)));
  }
  Reach reach() const override { return Reach::row; }

 private:
  double rate_;
};

}  // namespace graphfit
