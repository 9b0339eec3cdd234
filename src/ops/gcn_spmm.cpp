#include <ATen/ATen.h>

#include "core/fail.h"
#include "core/tensors.h"
#include "graph/storage.h"
#include "graphfit/graph/features.h"
#include "graphfit/ops/message_passing.h"
#include "kernels/gcn_factors.h"
#include "ops/device_switch.h"
#include "ops/source_table.h"
#include "ops/sparse_matrix.h"

namespace graphfit {
namespace {

Tensor edge_weights(const Graph& graph, at::ScalarType dtype) {
  Tensor weight = graph.attribute(Level::edge, attribute::weight);
  if (!weight.defined()) return weight;
  if (weight.dim() != 1) fail("gcn needs one weight for each edge, but got [{}].", fmt::join(weight.sizes(), ", "));
  return weight.detach().to(dtype).contiguous();
}

/// [nodes, 2]: the summed weights of the edges from other nodes, and the weight of the one loop.
template <class Real>
Tensor gcn_degrees(const Graph& whole) {
  if (whole.num_sources() != whole.num_targets())
    fail("gcn_spmm: needs the degree of every source, which a block lacks unless it was cut from a graph.");
  Tensor degrees = at::empty({whole.num_nodes(), 2}, c10::CppTypeToScalarType<Real>::value);
  const auto out = elements<Real>(degrees);
  const Tensor weights = edge_weights(whole, degrees.scalar_type());
  const kernels::Pattern incoming = SparseMatrix{whole}.pattern(/*with_ids=*/false);
  for (int64_t node = 0; node < whole.num_nodes(); ++node) {
    const kernels::RowWeights row = visit_index(whole.incoming().offsets, [&]<class Index>(Index) {
      return kernels::row_weights<Real, Index>(incoming, optional_data(weights), node);
    });
    out[2 * node] = static_cast<Real>(row.others);
    out[2 * node + 1] = static_cast<Real>(row.first_loop);
    if (const double degree = row.others + row.first_loop; degree < 0) {
      fail(
          "gcn takes the root of each node's summed edge weights, but one sum is {}. Use weights of at least 0, or "
          "leave the edge column \"weight\" out of data.features.",
          degree);
    }
  }
  return degrees;
}

/// As `GcnFactors::factors`, on the graph's device.
template <class Real>
Tensor gcn_factors(const Graph& graph) {
  const Tensor weights = edge_weights(graph, c10::CppTypeToScalarType<Real>::value);
  Tensor degrees;
  if (graph.storage().origin) {
    degrees = graph.cached_by_node(fmt::format("graphfit.gcn_degrees.{}", sizeof(Real)), gcn_degrees<Real>);
  } else if (weights.defined() || graph.num_sources() != graph.num_targets()) {
    gcn_degrees<Real>(graph.to(at::kCPU));  // for its checks, which on a GPU would make the host wait
  }
  Tensor factors = at::empty({graph.num_sources() + 2 * graph.num_targets()},
                             at::dtype(c10::CppTypeToScalarType<Real>::value).device(graph.device()));
  const SparseMatrix matrix{graph};
  run_item_kernel(kernels::GcnFactors{matrix.types(factors), matrix.pattern(/*with_ids=*/false), optional_data(weights),
                                      optional_data(degrees), factors.data_ptr()},
                  graph.device());
  return factors;
}

/// With the weights of its entries.
std::pair<SparseMatrix, Tensor> gcn_matrix(const Graph& graph, at::ScalarType dtype) {
  const std::vector<Tensor> factors =
      cached_on(graph, dtype == at::kDouble ? "graphfit.gcn.double" : "graphfit.gcn.float", [&] {
        return dtype == at::kDouble ? gcn_factors<double>(graph) : gcn_factors<float>(graph);
      }).split_with_sizes({graph.num_sources(), graph.num_targets(), graph.num_targets()});
  return {{.graph = graph, .row_scale = factors[1], .column_scale = factors[0], .diagonal = factors[2]},
          edge_weights(graph, dtype)};
}

}  // namespace

Tensor gcn_spmm(const Graph& graph, const Tensor& x) {
  if (must_widen(x)) return gcn_spmm(graph, widened(x));
  check_stored("gcn_spmm", x, graph.num_sources(), "node", graph.device());
  const auto [matrix, weights] = gcn_matrix(has_source_table(graph) ? whole_of(graph) : graph, real_type(x));
  return has_source_table(graph) ? multiply_table(graph, x, matrix, weights) : multiply(matrix, x, weights);
}

}  // namespace graphfit
