#pragma once

#include <memory>
#include <vector>

#include "graphfit/graph/graph.h"

namespace graphfit {

/// Copies some graphs of a collection side by side into a new graph. Both CSR directions are copied with shifted
/// indices from the collection's, so nothing is sorted.
///
/// The constructor allocates and `finish` only copies. A background thread can therefore do the copying while memory
/// is still requested in an order that does not depend on timing.
class Collation {
 public:
  /// `members` may repeat. `positions` gives each one's position in its step, from which the keys derive.
  /// The collection must be on the CPU, with contiguous attributes.
  Collation(Graph collection, const std::vector<int64_t>& members, const std::vector<int64_t>& positions);

  Graph finish() const;

 private:
  /// Where one member lies in the collection.
  struct Piece {
    int64_t graph;
    int64_t first_node;
    int64_t nodes;
    int64_t first_edge;
    int64_t edges;
  };

  void copy_csr(const Csr& from, const Csr& to) const;
  void copy_rows(Level level, const Tensor& from, const Tensor& to) const;

  Graph collection_;
  std::vector<Piece> pieces_;
  std::shared_ptr<Graph::Storage> result_;
};

}  // namespace graphfit
