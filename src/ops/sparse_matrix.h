#pragma once

#include "graphfit/graph/graph.h"
#include "graphfit/ops/message_passing.h"
#include "kernels/arguments.h"

namespace graphfit {

/// Every message-passing op multiplies by one of four 0/1 matrices of a graph, or by its transpose.
enum class Incidence {
  target_by_source,  ///< the adjacency
  source_by_edge,
  target_by_edge,
  graph_by_node,
};

/// diag(row_scale) * incidence * diag(column_scale) + diag(diagonal). The three tensors are optional constants.
/// Transposing is free: the graph's transposed indices are fetched only when a kernel needs them.
struct SparseMatrix {
  Graph graph;
  Incidence incidence = Incidence::target_by_source;
  bool is_transposed = false;
  Tensor row_scale{};
  Tensor column_scale{};
  Tensor diagonal{};

  SparseMatrix transposed() const { return {graph, incidence, !is_transposed, column_scale, row_scale, diagonal}; }
  std::pair<int64_t, int64_t> shape() const;
  int64_t rows() const { return shape().first; }
  int64_t entries() const;
  /// Points into tensors that the graph owns. Entry ids cost memory in a transposed adjacency, so they are optional.
  kernels::Pattern pattern(bool with_ids) const;
  /// The same, with descriptors where cuSPARSE is allowed and sure to be right.
  kernels::Pattern pattern_for_cusparse(bool with_ids, const Tensor& features) const;
  kernels::Types types(const Tensor& features) const;
  /// All but `y`, for a contiguous x and `weight`.
  kernels::Spmm product_with(const Tensor& x, const Tensor& weight = {}) const;
  /// An uninitialised result of multiplying by x.
  Tensor empty_product(const Tensor& x) const;
};

/// A matrix of any shape as a graph from its columns to its rows. Only `multiply` may be given it.
Graph matrix_graph(Csr rows, int64_t columns, TensorMap of_entries = {});

/// `matrix`, whose rows are targets or graphs, scaled for a sum or a mean.
SparseMatrix scaled_for(Reduce reduce, SparseMatrix matrix, at::ScalarType dtype);

/// The product with x, each entry also multiplied by its `weight` if that is defined. Differentiable to any order.
Tensor multiply(const SparseMatrix& matrix, const Tensor& x, const Tensor& weight = {});

/// <left[i], right[j]> for each entry (i, j). Differentiable to any order.
Tensor entry_dots(const SparseMatrix& matrix, const Tensor& left, const Tensor& right);

/// The largest or smallest row of x, feature by feature, among each row's entries. Differentiable once.
Tensor extreme(const SparseMatrix& matrix, const Tensor& x, bool smallest);

}  // namespace graphfit
