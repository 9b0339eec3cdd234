#include "graphfit/nn/layers/edge_conditioned.h"

#include "graphfit/ops/affine.h"
#include "nn/parts.h"

namespace graphfit {

EdgeConditioned::EdgeConditioned(const Dims& dims, const Options& options)
    : self_(register_module("self", Linear(dims.in, dims.out))),
      edge_(register_module("edge", Linear(required_edge_width(dims, "edge_conditioned", "sage"), options.hidden))),
      weight_(register_parameter("weight",
                                 glorot({1 + options.hidden, dims.out, dims.in}) / std::sqrt(1 + options.hidden))),
      reduce_(options.reduce) {}

State EdgeConditioned::forward(const Graph& graph, const State& state, Context& /*context*/) {
  const Tensor mixes = at::constant_pad_nd(edge_(state.edge).relu(), {1, 0}, 1);
  const Tensor mapped = affine(state.node, weight_.flatten(0, 1)).unflatten(1, weight_.sizes().slice(0, 2));
  return state.with_node(spmm(graph, mapped, reduce_, mixes).sum(1) + self_(target_rows(graph, state.node)));
}

}  // namespace graphfit
