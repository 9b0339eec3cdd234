#include "graphfit/nn/layers/cheb.h"

#include "graphfit/graph/features.h"
#include "graphfit/ops/affine.h"
#include "graphfit/ops/message_passing.h"
#include "nn/parts.h"

namespace graphfit {
namespace {

/// float64 [edges], with 0 for a loop.
Tensor weights_between_nodes(const Graph& on_cpu) {
  Tensor weight = on_cpu.incoming().indices.ne(on_cpu.with_attributes({}).edge_targets()).to(at::kDouble);
  const Tensor given = on_cpu.attribute(Level::edge, attribute::weight);
  return given.defined() ? weight.mul_(given) : weight;
}

/// float64 [nodes] The inverse root of the weight that leaves each.
Tensor laplacian_scales(const Graph& whole) {
  if (whole.num_sources() != whole.num_targets())
    fail("cheb needs the degree of every source, which this block lacks.");
  const Tensor degree =
      at::zeros({whole.num_nodes()}, at::kDouble).index_add_(0, whole.incoming().indices, weights_between_nodes(whole));
  if (degree.lt(0).any().item<bool>())
    fail("cheb takes the root of each node's summed edge weights, but one sum is negative. Use weights of at least 0.");
  return degree.rsqrt().masked_fill_(degree.eq(0), 0);
}

/// [edges] The entries of L.
Tensor laplacian_entries(const Graph& graph, at::ScalarType dtype) {
  return graph.cached(fmt::format("graphfit.laplacian.{}", c10::toString(dtype)), [&](const Graph& on_cpu) {
    const Tensor scale = on_cpu.cached_by_node("graphfit.laplacian_scales", laplacian_scales);
    return (-weights_between_nodes(on_cpu) * scale.index_select(0, on_cpu.incoming().indices) *
            scale.index_select(0, on_cpu.edge_targets()))
        .to(dtype);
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
