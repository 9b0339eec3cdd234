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

std::pair<int64_t, int64_t> SparseMatrix::shape() const {
  const std::array<std::pair<int64_t, int64_t>, 4> by_incidence{{{graph.num_targets(), graph.num_sources()},
                                                                 {graph.num_sources(), graph.num_edges()},
                                                                 {graph.num_targets(), graph.num_edges()},
                                                                 {graph.num_graphs(), graph.num_targets()}}};
  const auto [own, transposed] = by_incidence.at(static_cast<size_t>(incidence));
  return is_transposed ? std::pair(transposed, own) : std::pair(own, transposed);
}

int64_t SparseMatrix::entries() const {
  return incidence == Incidence::graph_by_node ? graph.num_targets() : graph.num_edges();
}

kernels::Pattern SparseMatrix::pattern(bool with_ids) const {
  const auto& on_gpu = graph.storage().on_gpu;
  const Graph::Storage::Longest longest = on_gpu ? on_gpu->longest : Graph::Storage::Longest();
  const auto of = [&](int64_t longest_row, const Tensor& offsets, const Tensor& columns, const Tensor& ids = {}) {
    const auto [row_count, column_count] = shape();
    return kernels::Pattern{optional_data(offsets),
                            optional_data(columns),
                            optional_data(ids),
                            row_count,
                            entries(),
                            column_count,
                            longest_row};
  };
  const auto ids = [&] { return with_ids ? graph.outgoing_edges() : Tensor(); };
  switch (incidence) {
    case Incidence::target_by_source:
      if (!is_transposed) return of(longest.incoming, graph.incoming().offsets, graph.incoming().indices);
      return of(longest.outgoing, graph.outgoing().offsets, graph.outgoing().indices, ids());
    case Incidence::source_by_edge:
      if (is_transposed) return of(1, {}, graph.incoming().indices);
      return of(longest.outgoing, graph.outgoing().offsets, graph.outgoing_edges(), ids());
    case Incidence::target_by_edge:
      return is_transposed ? of(1, {}, graph.edge_targets()) : of(longest.incoming, graph.incoming().offsets, {});
    case Incidence::graph_by_node:
      break;
  }
  return is_transposed ? of(1, {}, graph.node_graphs()) : of(longest.graph, graph.graph_offsets(), {});
}

kernels::Pattern SparseMatrix::pattern_for_cusparse(bool with_ids, const Tensor& features) const {
  kernels::Pattern result = pattern(with_ids);
  const bool is_plain = incidence == Incidence::target_by_source && !row_scale.defined() && !column_scale.defined();
  // Looking for duplicates and making descriptors would not pay within the life of a pack.
  if (graph.device().is_cpu() || is_deterministic() || !is_plain || any_bfloat16(features) ||
      is_passing_on_gpu(graph) || has_duplicate_edges(graph))
    return result;
  const at::ScalarType dtype = features.scalar_type();
  const std::scoped_lock lock(graph.storage().cache_mutex);
  std::shared_ptr<void>& state =
      graph.storage().library_state.at((is_transposed ? 2 : 0) + (dtype == at::kDouble ? 1 : 0));
  if (!state) {
    const Tensor ones = cached_on(graph, std::string("graphfit.ones.") + c10::toString(dtype),
                                  [&] { return at::ones({entries()}, features.options()); });
    state = std::make_shared<kernels::Descriptors>(kernels::Descriptors{is_transposed, ones.const_data_ptr()});
  }
  result.descriptors = static_cast<kernels::Descriptors*>(state.get());
  return result;
}

kernels::Types SparseMatrix::types(const Tensor& features) const {
  kernels::Types own = types_of(features);
  own.index64 = graph.incoming().offsets.scalar_type() == at::kLong;
  return own;
}

kernels::Spmm SparseMatrix::product_with(const Tensor& x, const Tensor& weight) const {
  return {.types = types(x),
          .pattern = pattern_for_cusparse(/*with_ids=*/weight.defined(), x),
          .weight = optional_data(weight),
          .row_scale = optional_data(row_scale),
          .column_scale = optional_data(column_scale),
          .diagonal = optional_data(diagonal),
          .diagonal_size = diagonal.defined() ? diagonal.numel() : 0,
          .x = x.const_data_ptr(),
          .width = row_width(x)};
}

Tensor SparseMatrix::empty_product(const Tensor& x) const {
  at::DimVector shape(x.sizes());
  shape[0] = rows();
  return at::empty(shape, x.options());
}

Graph matrix_graph(Csr rows, int64_t columns, TensorMap of_entries) {
  auto storage = std::make_shared<Graph::Storage>();
  storage->graph_offsets = at::arange(2, rows.offsets.options()).mul_(rows.offsets.numel() - 1);
  storage->incoming = std::move(rows);
  storage->num_sources = columns;
  storage->attributes.edge = std::move(of_entries);
  if (!storage->graph_offsets.is_cpu()) storage->on_gpu.emplace(Graph::Storage::OnGpu{});
  return Graph(std::move(storage));
}

}  // namespace graphfit
