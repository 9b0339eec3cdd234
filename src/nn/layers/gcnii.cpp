#include "graphfit/nn/layers/gcnii.h"

#include "graphfit/ops/message_passing.h"
#include "nn/parts.h"

namespace graphfit {

GcnII::GcnII(const Dims& dims, const Options& options)
    : alpha_(options.alpha), beta_(std::log1p(options.theta / static_cast<double>(std::max<int64_t>(dims.depth, 1)))) {
  if (dims.in != dims.out) {
    fail("gcnii keeps its width, but here would turn {0} into {1}. Put {{type: linear, width: {1}}} before it.",
         dims.in, dims.out);
  }
  weight_ = register_parameter("weight", glorot({dims.in, dims.in}));
}

State GcnII::forward(const Graph& graph, const State& state, Context& /*context*/) {
  if (state.initial.size(1) != weight_.size(0)) fail("model.layers: all gcnii layers need the same width.");
  const Tensor mixed = gcn_spmm(graph, state.node).mul_(1 - alpha_).add_(target_rows(graph, state.initial), alpha_);
  return state.with_node(at::addmm(mixed, mixed, weight_, 1 - beta_, beta_));
}

}  // namespace graphfit
