#include "ops/sparse_matrix.h"

#include <ATen/ATen.h>

#include "ops/device_switch.h"

namespace graphfit {

int64_t SparseMatrix::rows() const {
  switch (incidence) {
    case Incidence::target_by_source:
      return is_transposed ? graph.num_sources() : graph.num_targets();
    case Incidence::source_by_edge:
      return is_transposed ? graph.num_edges() : graph.num_sources();
    case Incidence::target_by_edge:
      return is_transposed ? graph.num_edges() : graph.num_targets();
    case Incidence::graph_by_node:
      break;
  }
  return is_transposed ? graph.num_targets() : graph.num_graphs();
}

int64_t SparseMatrix::entries() const {
  return incidence == Incidence::graph_by_node ? graph.num_targets() : graph.num_edges();
}

kernels::Pattern SparseMatrix::pattern(bool with_ids) const {
  const auto of = [&](const Tensor& offsets, const Tensor& columns, const Tensor& ids = {}) {
    return kernels::Pattern{optional_data(offsets), optional_data(columns), optional_data(ids), rows(), entries()};
  };
  switch (incidence) {
    case Incidence::target_by_source:
      if (!is_transposed) return of(graph.incoming().offsets, graph.incoming().indices);
      return of(graph.outgoing().offsets, graph.outgoing().indices, with_ids ? graph.outgoing_edges() : Tensor());
    case Incidence::source_by_edge:
      if (is_transposed) return of({}, graph.incoming().indices);
      return of(graph.outgoing().offsets, graph.outgoing_edges(), with_ids ? graph.outgoing_edges() : Tensor());
    case Incidence::target_by_edge:
      return is_transposed ? of({}, graph.edge_targets()) : of(graph.incoming().offsets, {});
    case Incidence::graph_by_node:
      break;
  }
  return is_transposed ? of({}, graph.node_graphs()) : of(graph.graph_offsets(), {});
}

kernels::Types SparseMatrix::types(const Tensor& features) const {
  return {.float64 = features.scalar_type() == at::kDouble,
          .index64 = graph.incoming().offsets.scalar_type() == at::kLong};
}

Tensor SparseMatrix::empty_product(const Tensor& x) const {
  at::DimVector shape(x.sizes());
  shape[0] = rows();
  return at::empty(shape, x.options());
}

}  // namespace graphfit
