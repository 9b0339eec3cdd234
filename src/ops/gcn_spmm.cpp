#include <ATen/ATen.h>

#include "core/fail.h"
#include "core/tensors.h"
#include "graph/storage.h"
#include "graphfit/graph/features.h"
#include "graphfit/ops/message_passing.h"
#include "ops/device_switch.h"
#include "ops/sparse_matrix.h"

namespace graphfit {
namespace {

Tensor edge_weights(const Graph& graph, at::ScalarType dtype) {
  Tensor weight = graph.attribute(Level::edge, attribute::weight);
  if (!weight.defined()) return weight;
  if (weight.dim() != 1) fail("gcn needs one weight for each edge, but got [{}].", fmt::join(weight.sizes(), ", "));
  return weight.detach().to(dtype).contiguous();
}

/// The weights of one target's edges.
struct RowWeights {
  double others = 0;
  double loops = 0;
  std::optional<double> first_loop;
};

/// Calls `visit(target, its RowWeights)` for each.
template <class Real, class Visit>
void visit_row_weights(const Graph& graph, const Visit& visit) {
  const Tensor weight = edge_weights(graph, c10::CppTypeToScalarType<Real>::value);
  const void* weights = optional_data(weight);
  visit_index(graph.incoming().offsets, [&]<class Index>(Index) {
    const auto offsets = elements<const Index>(graph.incoming().offsets);
    const auto sources = elements<const Index>(graph.incoming().indices);
    for (int64_t target = 0; target + 1 < std::ssize(offsets); ++target) {
      RowWeights row;
      for (Index edge = offsets[target]; edge < offsets[target + 1]; ++edge) {
        const double value = kernels::factor<Real>(weights, edge);
        if (sources[edge] != target) {
          row.others += value;
          continue;
        }
        row.loops += value;
        row.first_loop = row.first_loop.value_or(value);
      }
      visit(target, row);
    }
  });
}

/// [nodes, 2]: the summed weights of the edges from other nodes, and the weight of the one loop.
template <class Real>
Tensor gcn_degrees(const Graph& whole) {
  if (whole.num_sources() != whole.num_targets())
    fail("gcn_spmm: needs the degree of every source, which a block lacks unless it was cut from a graph.");
  Tensor degrees = at::empty({whole.num_nodes(), 2}, c10::CppTypeToScalarType<Real>::value);
  const auto out = elements<Real>(degrees);
  visit_row_weights<Real>(whole, [&](int64_t node, const RowWeights& row) {
    out[2 * node] = static_cast<Real>(row.others);
    out[2 * node + 1] = static_cast<Real>(row.first_loop.value_or(1));
    if (const double degree = row.others + row.first_loop.value_or(1); degree < 0) {
      fail(
          "gcn takes the root of each node's summed edge weights, but one sum is {}. Use weights of at least 0, or "
          "leave the edge column \"weight\" out of data.features.",
          degree);
    }
  });
  return degrees;
}

/// [sources + 2 * targets]: degree^-1/2 of each source; the same of each target, times what makes up for the edges that
/// a sampled block lacks; and the diagonal that turns a target's stored loops, however many, into exactly one.
template <class Real>
Tensor gcn_factors(const Graph& graph) {
  const Tensor degrees =
      graph.storage().origin
          ? graph.cached_by_node(fmt::format("graphfit.gcn_degrees.{}", sizeof(Real)), gcn_degrees<Real>)
          : gcn_degrees<Real>(graph);
  const auto of_nodes = elements<const Real>(degrees);
  const int64_t sources = graph.num_sources();
  const int64_t targets = graph.num_targets();
  Tensor factors = at::empty({sources + 2 * targets}, degrees.options());
  const auto out = elements<Real>(factors);
  for (int64_t node = 0; node < sources; ++node) {
    const Real degree = of_nodes[2 * node] + of_nodes[2 * node + 1];
    out[node] = degree == 0 ? 0 : 1 / std::sqrt(degree);
  }
  visit_row_weights<Real>(graph, [&](int64_t node, const RowWeights& row) {
    const Real share = row.others == 0 ? 1 : of_nodes[2 * node] / static_cast<Real>(row.others);
    out[sources + node] = out[node] * share;
    out[sources + targets + node] =
        (of_nodes[2 * node + 1] - share * static_cast<Real>(row.loops)) * out[node] * out[node];
  });
  return factors;
}

}  // namespace

Tensor gcn_spmm(const Graph& graph, const Tensor& x) {
  if (any_bfloat16(x)) return gcn_spmm(graph, widened(x));
  check_features("gcn_spmm", x, graph.num_sources(), "node", graph.device());
  const at::ScalarType dtype = x.scalar_type();
  const std::vector<Tensor> factors =
      graph
          .cached(dtype == at::kDouble ? "graphfit.gcn.double" : "graphfit.gcn.float",
                  dtype == at::kDouble ? gcn_factors<double> : gcn_factors<float>)
          .split_with_sizes({graph.num_sources(), graph.num_targets(), graph.num_targets()});
  return multiply({.graph = graph, .row_scale = factors[1], .column_scale = factors[0], .diagonal = factors[2]}, x,
                  edge_weights(graph, dtype));
}

}  // namespace graphfit
