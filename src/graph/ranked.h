#pragma once

#include <cstdint>

#include "graphfit/graph/features.h"

// What the examples of a task that ranks tell its head.
//
// `Wanted::rows` is [examples, 2 + negatives]: a source, its true target, and negatives. In evaluation there are no
// negatives, and in prediction there is no truth. `Pack::targets` is int64 [examples, 1]: a row of the pool `queries`,
// whose first rows stand for the relations alone. Rows of one query are neighbours.

namespace graphfit {

namespace attribute {
/// int32 [nodes] Each one's row in the table of vectors, or -1.
inline constexpr const char* vector_row = "graphfit.vector_row";
/// A pool, int64 [queries, 3]: a relation, and where a list in `known` starts and ends.
inline constexpr const char* queries = "graphfit.queries";
/// A pool, int32: the nodes that a ranking passes over, rising in each list.
inline constexpr const char* known = "graphfit.known";
/// A pool of one int64: the candidates are the nodes from that one on.
inline constexpr const char* first_candidate = "graphfit.first_candidate";
}  // namespace attribute

struct RankingShape {
  int64_t vectors = 0;    ///< rows of the table
  Tensor unlinked{};      ///< int64: those of ids with no training link, which start as 0
  int64_t relations = 1;  ///< with their reverses
  bool has_triples = false;
  bool updates_rows = false;  ///< see `RankingOptions`
  int64_t copies = 3;         ///< likewise
};

}  // namespace graphfit
