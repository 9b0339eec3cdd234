#pragma once

#include <functional>

#include "graphfit/core/tensor.h"

namespace graphfit {

// Full ranking by dot products, without gradients. Candidates come a tile at a time, and no score is kept that the
// result does not need. Results do not depend on the threads, or on which queries are asked together.

/// The candidates with the numbers from `first` to before `end`.
struct Candidates {
  int64_t first = 0;
  int64_t end = 0;
  /// [count, width] for a range of those numbers, in the dtype and on the device of the queries.
  std::function<Tensor(int64_t first, int64_t end)> keys;
};

struct Queries {
  Tensor vectors;      ///< [queries, width]
  Tensor known_spans;  ///< int64 [queries, 2] on the CPU: where each one's list in `known` starts and ends
  Tensor known;        ///< int32 on the CPU: the candidates to pass over, rising in each list
};

struct BestCandidates {
  Tensor scores;   ///< [queries, k], falling; -inf where no candidate is left
  Tensor numbers;  ///< int64 [queries, k]; of equal scores the lowest comes first, and -1 is none
};
BestCandidates best_candidates(const Queries& queries, const Candidates& candidates, int64_t k);

struct TruthRanks {
  Tensor scores;  ///< [truths]
  Tensor ranks;   ///< [truths] 1 + the candidates that score higher + half of those that tie; NaN if its score is
};
/// `offsets` is int64 [queries + 1] on the CPU, and shares out the `truths` [truths, width]. List them as known too,
/// or each ties with itself.
TruthRanks rank_truths(const Queries& queries, const Candidates& candidates, const Tensor& offsets,
                       const Tensor& truths);

}  // namespace graphfit
