#include "graphfit/nn/layers/sgc.h"

#include "graphfit/nn/linear.h"
#include "graphfit/ops/message_passing.h"

namespace graphfit {

Sgc::Sgc(const Dims& dims, const Options& options) {
  const auto linear = register_module("linear", Linear(dims.in, dims.out));
  // The products commute, so the sparse ones take the narrower side.
  const bool map_first = dims.out < dims.in;
  if (map_first) {
    add_link(Reach::row,
             [linear](const Graph& /*graph*/, State& state) { state.node = affine(state.node, linear->weight); });
  }
  for (int64_t hop = 0; hop < options.hops; ++hop)
    add_link(Reach::one_hop, [](const Graph& graph, State& state) { state.node = gcn_spmm(graph, state.node); });
  add_link(Reach::row, [linear, map_first](const Graph& /*graph*/, State& state) {
    state.node = map_first ? state.node + linear->bias : linear->forward(state.node);
  });
}

}  // namespace graphfit
