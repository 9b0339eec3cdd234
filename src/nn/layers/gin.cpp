#include "graphfit/nn/layers/gin.h"

#include "graphfit/nn/mlp.h"
#include "graphfit/ops/edge_messages.h"
#include "graphfit/ops/message_passing.h"
#include "nn/parts.h"
#include "ops/affine_pairs.h"
#include "ops/mapped_sums.h"
#include "ops/shortcuts.h"

namespace graphfit {

Gin::Gin(const Dims& dims, const Options& options)
    : mlp_(register_module("mlp", mlp({dims.in, options.hidden.value_or(dims.out), dims.out}))), eps_(options.eps) {
  if (options.train_eps) trained_eps_ = register_parameter("eps", at::full({1}, options.eps));
}

State Gin::forward(const Graph& graph, const State& state, Context& /*context*/) {
  const auto& first = mlp_->at<LinearImpl>(0);
  const auto& second = mlp_->at<LinearImpl>(2);
  const MapsOfSums maps{first.weight, first.bias, {}, {}, second.weight, second.bias};
  const bool sums_plainly = typeid(*this) == typeid(Gin) && !trained_eps_.defined();
  if (sums_plainly && can_map_sums(graph, state.node, maps))
    return state.with_node(map_sums(adjacency_with_own(graph, state.node, 1 + eps_), state.node, maps));
  Tensor sum = summed(graph, state, trained_eps_.defined() ? 1 : 1 + eps_);
  if (trained_eps_.defined()) sum = at::addcmul(sum, target_rows(graph, state.node), trained_eps_);
  return state.with_node(perceptron(sum, first.weight, first.bias, second.weight, second.bias));
}

Tensor Gin::summed(const Graph& graph, const State& state, double own) { return sum_with_own(graph, state.node, own); }

Gine::Gine(const Dims& dims, const Options& options)
    : Gin(dims, options), edge_(register_module("edge", Linear(required_edge_width(dims, "gine", "gin"), dims.in))) {}

Tensor Gine::summed(const Graph& graph, const State& state, double own) {
  return sum_messages(graph, state.node, edge_(state.edge), Combine::relu_add)
      .add_(target_rows(graph, state.node), own);
}

}  // namespace graphfit
