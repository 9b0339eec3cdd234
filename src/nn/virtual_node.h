#pragma once

#include "graphfit/nn/chain.h"
#include "graphfit/nn/linear.h"
#include "graphfit/ops/message_passing.h"

namespace graphfit {

/// A node joined to all of its graph (Gilmer et al. 2017): v = W2 ReLU(LN(W1 (v + sum_i x_i))), then x_i += v.
/// The layer norm has no parameters, and keeps v the same size in a large graph as in a small one.
class VirtualNode final : public Chain {
 public:
  explicit VirtualNode(int64_t width)
      : first_(register_module("first", Linear(width, 2 * width))),
        second_(register_module("second", Linear(2 * width, width))) {
    add_link(Reach::whole_graph, [this, width](const Graph& graph, State& state) {
      Tensor total = readout(graph, state.node);
      if (state.graph.defined() && state.graph.size(1) == width) total = total + state.graph;
      state.graph = second_(at::layer_norm(first_(total), {2 * width}).relu());
    });
    add_link(Reach::row,
             [](const Graph& graph, State& state) { state.node = state.node + gather_graph(graph, state.graph); });
  }

 private:
  Linear first_;
  Linear second_;
};

}  // namespace graphfit
