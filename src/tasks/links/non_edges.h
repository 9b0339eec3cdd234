#pragma once

#include <array>
#include <utility>
#include <vector>

#include "graphfit/core/random.h"
#include "graphfit/core/tensor.h"

namespace graphfit {

/// The unordered pairs of different nodes that are not among some links. With two sides, a pair has a node of each.
class NonEdges {
 public:
  using Pair = std::pair<int64_t, int64_t>;

  /// `links` is int64 [links, 2]: distinct unordered pairs, with no loops. `sides` is undefined, or int32 [nodes] with
  /// 0, 1, or -1 for a node on neither.
  NonEdges(int64_t nodes, const Tensor& links, const Tensor& sides = {});

  int64_t count() const { return pairs_ - std::ssize(gaps_); }

  /// The pair of that rank, from 0 to `count()`. Drawing ranks needs no retries, however dense the graph.
  Pair operator[](int64_t rank) const;

  /// Different pairs in a random order, or all of them if there are fewer.
  std::vector<Pair> draw_distinct(int64_t wanted, RandomKey key) const;

 private:
  int64_t pairs_;
  std::array<std::vector<int64_t>, 2> members_;  // of each side, if there are two
  std::vector<int64_t> gaps_;                    // for each link in order, how many non-edges come before it
};

}  // namespace graphfit
