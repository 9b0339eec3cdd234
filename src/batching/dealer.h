#pragma once

#include <span>
#include <vector>

#include "batching/byte_cap.h"

namespace graphfit {

/// Shares the draws of a step among ranks, by predicted cost. All ranks take rank 0's prices, so they agree on every
/// deal without a word, and each then packs its own hand under its own caps.
class Dealer {
 public:
  /// All ranks make it together. `byte_cap` may be null.
  Dealer(const Examples& examples, const ByteCap* byte_cap);

  /// One rank's draws, in the step's order. Rank 0 gets the costliest, so it always has one.
  std::vector<Draw> hand_of(int64_t rank, int64_t ranks, const Examples& examples, std::span<const Draw> draws) const;

 private:
  struct Prices {
    double node = 1;
    double edge = 1;
    double graph = 1;
    double token = 1;
    double node_pair = 0;
  };

  Prices prices_;
};

}  // namespace graphfit
