#pragma once

#include "graph/sparse_rows.h"
#include "graphfit/data/dataset.h"

namespace graphfit {

/// Then it is finite throughout, and has its `means`.
inline bool is_sparse(const Dataset& dataset, const Column& column) {
  return column.level == Level::node && is_sparse(dataset.graph, column.name);
}

/// The numbers in a row of a numeric column.
inline int64_t width_of(const Dataset& dataset, const Column& column) {
  return is_sparse(dataset, column) ? std::ssize(column.means) : dataset.values(column).size(1);
}

/// `with_dense`, or a refusal under `key` if there is no room.
Graph made_dense(const Graph& graph, const std::string& name, std::string_view key, std::string_view way_out);

}  // namespace graphfit
