#include <cmath>

#include "core/fail.h"
#include "core/tensors.h"
#include "graph/storage.h"
#include "graphfit/graph/features.h"
#include "graphfit/ops/message_passing.h"
#include "ops/device_switch.h"
#include "ops/sparse_matrix.h"

namespace graphfit {
namespace {

/// [2, nodes]: degree^-1/2, and the diagonal that turns a node's stored loops, however many, into exactly one.
template <class Real, class Index>
Tensor gcn_factors(const Graph& graph, const Tensor& weight) {
  const int64_t nodes = graph.num_nodes();
  Tensor factors = at::empty({2, nodes}, c10::CppTypeToScalarType<Real>::value);
  const auto out = elements<Real>(factors);
  const auto offsets = elements<const Index>(graph.incoming().offsets);
  const auto sources = elements<const Index>(graph.incoming().indices);
  for (int64_t node = 0; node < nodes; ++node) {
    double others = 0;
    double stored_loops = 0;
    std::optional<double> first_loop;
    for (Index edge = offsets[node]; edge < offsets[node + 1]; ++edge) {
      const double value = kernels::factor<Real>(optional_data(weight), edge);
      (sources[edge] == node ? stored_loops : others) += value;
      if (sources[edge] == node && !first_loop) first_loop = value;
    }
    const double loop = first_loop.value_or(1);
    const double degree = others + loop;
    if (degree < 0) {
      fail(
          "gcn takes the root of each node's summed edge weights, but one sum is {}. Use weights of at least 0, or "
          "leave the edge column \"weight\" out of data.features.",
          degree);
    }
    out[node] = degree == 0 ? Real{0} : static_cast<Real>(1 / std::sqrt(degree));
    out[nodes + node] = degree == 0 ? Real{0} : static_cast<Real>((loop - stored_loops) / degree);
  }
  return factors;
}

Tensor edge_weights(const Graph& graph, at::ScalarType dtype) {
  Tensor weight = graph.attribute(Level::edge, attribute::weight);
  if (!weight.defined()) return weight;
  if (weight.dim() != 1) fail("gcn needs one weight for each edge, but got [{}].", fmt::join(weight.sizes(), ", "));
  return weight.detach().to(dtype).contiguous();
}

}  // namespace

Tensor gcn_spmm(const Graph& graph, const Tensor& x) {
  if (any_bfloat16(x)) return gcn_spmm(graph, widened(x));
  check_features("gcn_spmm", x, graph.num_sources(), "node", graph.device());
  if (graph.num_sources() != graph.num_targets())
    fail("gcn_spmm: needs the degree of every source, which a block lacks.");
  const at::ScalarType dtype = x.scalar_type();
  const Tensor factors = graph.cached(fmt::format("graphfit.gcn.{}", c10::toString(dtype)), [&](const Graph& on_cpu) {
    const Tensor weight = edge_weights(on_cpu, dtype);
    return visit_index(on_cpu.incoming().offsets, [&]<class Index>(Index) {
      return dtype == at::kDouble ? gcn_factors<double, Index>(on_cpu, weight)
                                  : gcn_factors<float, Index>(on_cpu, weight);
    });
  });
  const Tensor scale = factors[0];
  return multiply({.graph = graph, .row_scale = scale, .column_scale = scale, .diagonal = factors[1]}, x,
                  edge_weights(graph, dtype));
}

}  // namespace graphfit
