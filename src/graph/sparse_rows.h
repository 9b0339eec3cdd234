#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "graphfit/graph/graph.h"

namespace graphfit {

/// A float32 matrix that is mostly zeros, on the CPU.
///
/// As the node attribute NAME it is stored like a column of sequences: the attribute NAME.spans points into pools, so
/// whatever moves rows moves these too. `Graph::attribute` makes the dense form when that is asked for.
struct SparseRows {
  Tensor spans;    ///< int64 [rows, 2] each row's first entry, and how many it has
  Tensor columns;  ///< int32 [entries]
  Tensor values;   ///< float32 [entries]
  int64_t width = 0;

  int64_t rows() const { return spans.size(0); }
  double dense_bytes() const { return 4 * static_cast<double>(rows()) * static_cast<double>(width); }
  Tensor dense() const;
  /// The same rows, with only their own entries and in their order.
  SparseRows compact() const;
  /// int64 [entries] The row of each entry, once compact.
  Tensor entry_rows() const;

  static SparseRows of_dense(const Tensor& matrix);
  /// Nothing unless that node attribute is stored so.
  static std::optional<SparseRows> of(const Graph& graph, std::string_view name);
  void store(Attributes& attributes, const std::string& name) const;
};

bool is_sparse(const Graph& graph, std::string_view name);

/// The columns of a matrix of node features, without making it dense; 0 if there is none.
int64_t feature_width(const Graph& graph, std::string_view name);

/// With that node attribute as an ordinary tensor.
Graph with_dense(const Graph& graph, const std::string& name);

}  // namespace graphfit
