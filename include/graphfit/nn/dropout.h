#pragma once

#include "graphfit/nn/stage.h"
#include "graphfit/ops/dropout.h"
#include "graphfit/ops/epilogue.h"

namespace graphfit {

namespace detail {
class StageShortcuts;
}

/// Dropout on node features, with a mask that does not depend on packing. It does nothing in evaluation.
class Dropout : public Stage {
 public:
  /// With `after_relu` it applies ReLU first, in the same pass and in evaluation too.
  explicit Dropout(double rate, bool after_relu = false) : rate_(rate), after_relu_(after_relu) {}

  State forward(const Graph& graph, const State& state, Context& context) override {
    if (!is_training()) return after_relu_ ? state.with_node(state.node.relu()) : state;
    const Tensor keys = graph.keys(Level::node).slice(0, 0, state.node.size(0));  // a block's targets come first
    if (after_relu_)
      return state.with_node(
          epilogue(state.node, {.relu = true, .dropout = rate_, .row_keys = keys, .key = context.key(*this)}));
    return state.with_node(dropout(state.node, rate_, keys, context.key(*this)));
  }
  Reach reach() const override { return Reach::row; }

 private:
  friend class detail::StageShortcuts;

  double rate_;
  bool after_relu_;
};

}  // namespace graphfit
