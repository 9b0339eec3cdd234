#include "graphfit/nn/layers/appnp.h"

#include "graphfit/nn/linear.h"
#include "graphfit/ops/message_passing.h"

namespace graphfit {

Appnp::Appnp(const Dims& dims, const Options& options) {
  add_link(Reach::row,
           [linear = register_module("linear", Linear(dims.in, dims.out))](const Graph& /*graph*/, State& state) {
             state.node = linear->forward(state.node);
             state.kept.push_back(state.node);
           });
  for (int64_t hop = 1; hop <= options.hops; ++hop) {
    add_link(Reach::one_hop, [alpha = options.alpha, is_last = hop == options.hops](const Graph& graph, State& state) {
      state.node = gcn_spmm(graph, state.node).mul_(1 - alpha).add_(target_rows(graph, state.kept.back()), alpha);
      if (is_last) state.pop();
    });
  }
}

}  // namespace graphfit
