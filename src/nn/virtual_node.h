#pragma once

#include "graphfit/nn/linear.h"
#include "graphfit/nn/summarized.h"
#include "graphfit/ops/message_passing.h"

namespace graphfit {

/// A node joined to all of its graph (Gilmer et al. 2017): v = W2 ReLU(LN(W1 (v + sum_i x_i))), then x_i += v.
/// The layer norm has no parameters, and keeps v the same size in a large graph as in a small one.
class VirtualNode final : public Stage, public Summarized {
 public:
  explicit VirtualNode(int64_t width)
      : first_(register_module("first", Linear(width, 2 * width))),
        second_(register_module("second", Linear(2 * width, width))) {}

  State forward(const Graph& graph, const State& state, Context& context) override {
    return forward_with(graph, state, summarize(graph, state), context);
  }
  Reach reach() const override { return Reach::whole_graph; }

  Tensor summarize(const Graph& graph, const State& state) override { return readout(graph, state.node); }
  State forward_with(const Graph& graph, const State& state, const Tensor& summary, Context& /*context*/) override {
    const bool goes_on = state.graph.defined() && state.graph.sizes() == summary.sizes();
    State next = state;
    next.graph =
        second_(at::layer_norm(first_(goes_on ? summary + state.graph : summary), {2 * summary.size(1)}).relu());
    next.node = state.node + gather_graph(graph, next.graph);
    return next;
  }

 private:
  Linear first_;
  Linear second_;
};

}  // namespace graphfit
