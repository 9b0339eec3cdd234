#pragma once

#include <functional>

#include "graphfit/core/random.h"
#include "ops/sparse_matrix.h"

// Cheaper ways to what the public ops compute, for the built-in layers.
namespace graphfit {

/// Whether x is a lone graph's own features.
bool are_lasting_features(const Graph& graph, const Tensor& x);

/// `compute()`, which derives from x and the graph alone. Where x is a lone graph's own features, it is kept on the
/// graph for later steps, so the result must not be written to.
Tensor reusing_if_constant(const Graph& graph, const Tensor& x, std::string_view name,
                           const std::function<Tensor()>& compute);

/// x W^T for a row of each node. Where x is a lone graph's own features and mostly zeros, it is multiplied as sparse.
Tensor map_nodes(const Graph& graph, const Tensor& x, const Tensor& weight);

/// dropout(x) W^T for the node features of a graph that stores them as `SparseRows`, with the mask of the dense op.
Tensor map_sparse_features(const Graph& graph, const Tensor& weight, double dropout = 0, RandomKey key = RandomKey(0));

/// y_i = own * x_i + sum_j x_j
Tensor sum_with_own(const Graph& graph, const Tensor& x, double own);
SparseMatrix adjacency_with_own(const Graph& graph, const Tensor& x, double own);

/// A block's adjacency, scaled by row at most, for rows that still lie in its whole graph, which has int32 indices.
SparseMatrix over_whole_graph(const SparseMatrix& of_block);

/// `table.index_select(0, rows)` for int64 rows that repeat, whose gradients are summed in one ordered pass.
Tensor look_up_rows(const Tensor& table, const Tensor& rows);
/// Its gradient: the sum of the `values` that each of the table's rows has.
Tensor summed_by_row(const Tensor& values, const Tensor& rows, int64_t table_rows);
/// `rows` on the CPU, contiguous. Throws if one lies outside the table.
Tensor checked_rows(const Tensor& table, const Tensor& rows);
/// The distinct ones among such rows, rising, and the place of each row among them.
std::pair<Tensor, Tensor> distinct_rows(const Tensor& table, const Tensor& rows);

/// `look_up_rows` for rows [rows, width] that seldom repeat.
Tensor select_rows(const Tensor& table, const Tensor& rows);

/// `at::embedding` for ids [rows], with a gradient that repeats bit for bit on a GPU too.
Tensor embed(const Tensor& table, const Tensor& ids);

/// x and `target_rows` of it. The second's gradient is added in place to the first's, which must be a fresh tensor.
std::pair<Tensor, Tensor> sources_and_targets(const Graph& graph, const Tensor& x);

}  // namespace graphfit
