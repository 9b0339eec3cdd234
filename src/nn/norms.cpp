#include "graphfit/nn/norms.h"

#include "core/fail.h"
#include "graphfit/ops/message_passing.h"

namespace graphfit {
namespace {

// PyTorch's defaults.
constexpr double norm_epsilon = 1e-5;
constexpr double norm_momentum = 0.1;

}  // namespace

LayerNorm::LayerNorm(int64_t width)
    : weight_(register_parameter("weight", at::ones({width}))), bias_(register_parameter("bias", at::zeros({width}))) {
  if (width == 1) fail("layer norm over a single feature leaves only a constant. Give the layer a width above 1.");
}

State LayerNorm::forward(const Graph& /*graph*/, const State& state, Context& /*context*/) {
  return state.with_node(at::layer_norm(state.node, weight_.sizes(), weight_, bias_, norm_epsilon));
}

GraphNorm::GraphNorm(int64_t width)
    : weight_(register_parameter("weight", at::ones({width}))),
      bias_(register_parameter("bias", at::zeros({width}))),
      mean_scale_(register_parameter("mean_scale", at::ones({width}))) {}

State GraphNorm::forward(const Graph& graph, const State& state, Context& /*context*/) {
  const Tensor centred = state.node - gather_graph(graph, readout(graph, state.node, Reduce::mean) * mean_scale_);
  const Tensor scale = weight_ * (readout(graph, centred.square(), Reduce::mean) + norm_epsilon).rsqrt();
  return state.with_node(at::addcmul(bias_, centred, gather_graph(graph, scale)));
}

BatchNorm::BatchNorm(int64_t width)
    : weight_(register_parameter("weight", at::ones({width}))),
      bias_(register_parameter("bias", at::zeros({width}))),
      running_mean_(register_buffer("running_mean", at::zeros({width}))),
      running_var_(register_buffer("running_var", at::ones({width}))) {}

State BatchNorm::forward(const Graph& /*graph*/, const State& state, Context& /*context*/) {
  const bool measures = is_training() && state.node.size(0) > 1;
  return state.with_node(at::batch_norm(state.node, weight_, bias_, running_mean_, running_var_, measures,
                                        norm_momentum, norm_epsilon, /*cudnn_enabled=*/false));
}

std::shared_ptr<Stage> make_norm(Norm norm, int64_t width) {
  if (norm == Norm::layer) return std::make_shared<LayerNorm>(width);
  if (norm == Norm::graph) return std::make_shared<GraphNorm>(width);
  return norm == Norm::batch ? std::make_shared<BatchNorm>(width) : nullptr;
}

}  // namespace graphfit
