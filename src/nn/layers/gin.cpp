#include "graphfit/nn/layers/gin.h"

#include "graphfit/nn/mlp.h"
#include "graphfit/ops/edge_messages.h"
#include "graphfit/ops/message_passing.h"
#include "nn/parts.h"

namespace graphfit {

Gin::Gin(const Dims& dims, const Options& options)
    : mlp_(register_module("mlp", mlp({dims.in, options.hidden.value_or(dims.out), dims.out}))), eps_(options.eps) {
  if (options.train_eps) trained_eps_ = register_parameter("eps", at::full({1}, options.eps));
}

State Gin::forward(const Graph& graph, const State& state, Context& /*context*/) {
  const Tensor self = target_rows(graph, state.node);
  Tensor sum = summed_messages(graph, state);
  return state.with_node(
      mlp_->forward(trained_eps_.defined() ? sum.addcmul_(self, 1 + trained_eps_) : sum.add_(self, 1 + eps_)));
}

Tensor Gin::summed_messages(const Graph& graph, const State& state) { return spmm(graph, state.node); }

Gine::Gine(const Dims& dims, const Options& options)
    : Gin(dims, options), edge_(register_module("edge", Linear(required_edge_width(dims, "gine", "gin"), dims.in))) {}

Tensor Gine::summed_messages(const Graph& graph, const State& state) {
  return sum_messages(graph, state.node, edge_(state.edge), Combine::relu_add);
}

}  // namespace graphfit
