#include "graphfit/nn/layers/cheb.h"

#include "graphfit/graph/features.h"
#include "graphfit/ops/affine.h"
#include "graphfit/ops/message_passing.h"
#include "nn/parts.h"

namespace graphfit {
namespace {

/// [edges] The entries of L.
Tensor laplacian_entries(const Graph& graph, at::ScalarType dtype) {
  if (graph.num_sources() != graph.num_targets()) fail("cheb needs the degree of every source, which a block lacks.");
  return graph.cached(fmt::format("graphfit.laplacian.{}", c10::toString(dtype)), [&](const Graph& on_cpu) {
    const Tensor& sources = on_cpu.incoming().indices;
    const Tensor targets = on_cpu.edge_targets();
    Tensor weight = sources.ne(targets).to(at::kDouble);
    if (const Tensor given = on_cpu.attribute(Level::edge, attribute::weight); given.defined()) weight.mul_(given);
    const Tensor degree = at::zeros({on_cpu.num_nodes()}, at::kDouble).index_add_(0, sources, weight);
    if (degree.lt(0).any().item<bool>())
      fail(
          "cheb takes the root of each node's summed edge weights, but one sum is negative. Use weights of at least "
          "0.");
    const Tensor scale = degree.rsqrt().masked_fill_(degree.eq(0), 0);
    return (-weight * scale.index_select(0, sources) * scale.index_select(0, targets)).to(dtype);
  });
}

}  // namespace

// Clenshaw's recurrence runs at the output's width: b_k = x W_k + 2 L b_(k+1) - b_(k+2), and y is b_0 without the 2.
// Between links, the node features are b_(k+1), and the stack holds x and b_(k+2).
Cheb::Cheb(const Dims& dims, const Options& options)
    : weight_(register_parameter("weight", glorot({options.hops + 1, dims.out, dims.in}))),
      bias_(register_parameter("bias", at::zeros({dims.out}))) {
  const int64_t hops = options.hops;
  add_link(Reach::row, [this, hops](const Graph& /*graph*/, State& state) {
    state.kept.push_back(state.node);
    state.node = affine(state.node, weight_[hops]);
  });
  for (int64_t k = hops - 1; k >= 0; --k) {
    add_link(Reach::one_hop, [this, hops, k](const Graph& graph, State& state) {
      Tensor next = spmm(graph, state.node, Reduce::sum, laplacian_entries(graph, state.node.scalar_type()));
      if (k > 0) next.mul_(2);
      if (k + 1 < hops) next.sub_(target_rows(graph, state.pop()));
      next.add_(affine(target_rows(graph, state.kept.back()), weight_[k], k == 0 ? bias_ : Tensor()));
      k > 0 ? state.kept.push_back(state.node) : state.kept.pop_back();
      state.node = next;
    });
  }
}

}  // namespace graphfit
