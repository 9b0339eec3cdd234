#include "graphfit/nn/layers/lightgcn.h"

#include "graphfit/ops/affine.h"
#include "graphfit/ops/message_passing.h"
#include "nn/parts.h"

namespace graphfit {
namespace {

/// [nodes, 1] A node with no edge counts as having one.
Tensor roots_of_degrees(const Graph& graph, const Tensor& like) {
  const auto compute = [&](const Graph& whole) { return in_degrees(whole, like).clamp_min_(1).sqrt_(); };
  return graph.cached_by_node(fmt::format("graphfit.degree_roots.{}", c10::toString(like.scalar_type())), compute);
}

}  // namespace

// With z = D^-1/2 x, each hop is a plain mean, which a sample of the neighbours estimates without bias.
LightGcn::LightGcn(const Dims& dims, const Options& options) {
  Linear linear{nullptr};
  if (dims.in != dims.out) linear = register_module("linear", linear_without_bias(dims.in, dims.out));
  add_link(Reach::row, [linear](const Graph& graph, State& state) {
    state.node = (linear ? affine(state.node, linear->weight) : state.node) / roots_of_degrees(graph, state.node);
    state.kept.push_back(state.node);
  });
  // As in Horner's rule: z + M (z + M z).
  for (int64_t hop = 1; hop <= options.hops; ++hop) {
    add_link(Reach::one_hop, [is_last = hop == options.hops](const Graph& graph, State& state) {
      state.node = spmm(graph, state.node, Reduce::mean).add_(target_rows(graph, state.kept.back()));
      if (is_last) state.pop();
    });
  }
  add_link(Reach::row, [terms = options.hops + 1](const Graph& graph, State& state) {
    state.node = state.node * (roots_of_degrees(graph, state.node) / terms);
  });
}

}  // namespace graphfit
