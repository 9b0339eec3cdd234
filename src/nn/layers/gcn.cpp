#include "graphfit/nn/layers/gcn.h"

#include <torch/nn/init.h>

#include "graphfit/ops/affine.h"
#include "graphfit/ops/message_passing.h"
#include "ops/shortcuts.h"

namespace graphfit {

// The two products commute, so the sparse one takes the narrower side.
Gcn::Gcn(const Dims& dims, const Options& options)
    : weight_(register_parameter("weight", torch::nn::init::xavier_uniform_(at::empty({dims.out, dims.in})))) {
  if (options.bias) bias_ = register_parameter("bias", at::zeros({dims.out}));
  if (dims.in <= dims.out) {
    add_link(Reach::one_hop, [this](const Graph& graph, State& state) {
      const Tensor& x = state.node;
      state.node = affine(reusing_if_constant(graph, x, "graphfit.gcn_of_features", [&] { return gcn_spmm(graph, x); }),
                          weight_, bias_);
    });
    return;
  }
  add_link(Reach::row, [this](const Graph& graph, State& state) {
    if (!is_input_mapped_) state.node = map_nodes(graph, state.node, weight_);
  });
  add_link(Reach::one_hop, [this](const Graph& graph, State& state) {
    state.node = gcn_spmm(graph, state.node);
    if (bias_.defined()) state.node.add_(bias_);
  });
}

Tensor Gcn::forward(const Graph& graph, const Tensor& x) {
  Context unused;
  return forward(graph, {.node = x}, unused).node;
}

}  // namespace graphfit
