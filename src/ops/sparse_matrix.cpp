#include "ops/sparse_matrix.h"

#include <ATen/ATen.h>

#include "graph/storage.h"
#include "graphfit/ops/message_passing.h"
#include "ops/device_switch.h"

namespace graphfit {

namespace {

/// cuSPARSE promises nothing for a row that names a column twice.
bool has_duplicate_edges(const Graph& graph) {
  const Tensor flag = graph.to(at::kCPU).cached("graphfit.has_duplicates", [](const Graph& on_cpu) {
    const Tensor pairs =
        std::get<0>((on_cpu.edge_targets().to(at::kLong) * on_cpu.num_sources() + on_cpu.incoming().indices).sort());
    return pairs.slice(0, 1).eq(pairs.slice(0, 0, -1)).any();
  });
  return flag.item<bool>();
}

}  // namespace

int64_t SparseMatrix::rows() const {
  // By `Incidence`: the rows, and those of the transpose.
  const std::array<std::pair<int64_t, int64_t>, 4> shapes{{{graph.num_targets(), graph.num_sources()},
                                                           {graph.num_sources(), graph.num_edges()},
                                                           {graph.num_targets(), graph.num_edges()},
                                                           {graph.num_graphs(), graph.num_targets()}}};
  const auto [own, transposed] = shapes.at(static_cast<size_t>(incidence));
  return is_transposed ? transposed : own;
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

kernels::Pattern SparseMatrix::pattern_for_cusparse(bool with_ids, const Tensor& features) const {
  kernels::Pattern result = pattern(with_ids);
  const bool is_plain = incidence == Incidence::target_by_source && !row_scale.defined() && !column_scale.defined();
  if (graph.device().is_cpu() || is_deterministic() || !is_plain || has_duplicate_edges(graph)) return result;
  const at::ScalarType dtype = features.scalar_type();
  const std::scoped_lock lock(graph.storage().cache_mutex);
  std::shared_ptr<void>& state =
      graph.storage().library_state.at((is_transposed ? 2 : 0) + (dtype == at::kDouble ? 1 : 0));
  if (!state) {
    const Tensor ones =
        graph.cached(std::string("graphfit.ones.") + c10::toString(dtype),
                     [&](const Graph& /*on_cpu*/) { return at::ones({entries()}, features.options()); });
    state = std::make_shared<kernels::Descriptors>(kernels::Descriptors{is_transposed, ones.const_data_ptr()});
  }
  result.descriptors = static_cast<kernels::Descriptors*>(state.get());
  return result;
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
