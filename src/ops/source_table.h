#pragma once

#include <functional>

#include "ops/sparse_matrix.h"

// A chunk that streams usually gets a copy of all its sources' rows, which are many more than its own. On the CPU, a
// layer that only sums them can read them where they are stored, and add their gradient there too.
namespace graphfit {

struct SourceTable {
  Graph whole;
  Tensor values;  ///< float32 [nodes of the whole graph, width]; in a rehearsal, zeros that take no memory
  /// The table of their gradient; undefined in a rehearsal.
  std::function<Tensor()> gradient;
  /// If given, a table like `values` that keeps the result, since reading it in order is cheaper than summing again.
  Tensor sums{};
  bool has_sums = false;
};

/// `rows` is a range that `rows_of` has cut. On the result, `spmm` by sum or mean, `gcn_spmm` and `sum_with_own` take
/// the targets' rows of the table for all of it. No other op may read its edges.
Graph with_source_table(const Graph& rows, SourceTable table);
bool has_source_table(const Graph& graph);
/// That table's whole graph.
const Graph& whole_of(const Graph& chunk);

/// The chunk's rows of `multiply(of_whole, table, weight)`. It has a first derivative, if `own_rows` require one.
Tensor multiply_table(const Graph& chunk, const Tensor& own_rows, const SparseMatrix& of_whole,
                      const Tensor& weight = {});

}  // namespace graphfit
