#pragma once

#include <functional>

#include "graphfit/core/random.h"
#include "graphfit/graph/graph.h"

// Cheaper ways to what the public ops compute, for the built-in layers.
namespace graphfit {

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

/// `table.index_select(0, rows)` for int64 rows that repeat, whose gradients are summed in one ordered pass.
Tensor look_up_rows(const Tensor& table, const Tensor& rows);

/// The same for rows [rows, width] that seldom repeat.
Tensor select_rows(const Tensor& table, const Tensor& rows);

/// `at::embedding` for ids [rows], with a gradient that repeats bit for bit on a GPU too.
Tensor embed(const Tensor& table, const Tensor& ids);

/// x and `target_rows` of it. The second's gradient is added in place to the first's, which must be a fresh tensor.
std::pair<Tensor, Tensor> sources_and_targets(const Graph& graph, const Tensor& x);

}  // namespace graphfit
