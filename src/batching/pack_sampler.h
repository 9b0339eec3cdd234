#pragma once

#include <vector>

#include "graphfit/batching/loader.h"

namespace graphfit {

/// A loader's packs as the batches of someone else's training loop.
///
/// Such a loop asks for the number of batches once, to plan its learning rates, and its ranks wait for each other in
/// every step. So all epochs and ranks get the same number: the most that any of the first few epochs needs. An epoch
/// that needs fewer has its fullest packs divided, and one that needs more has its end packed more tightly.
class PackSampler {
 public:
  using Batches = std::vector<std::vector<int64_t>>;

  PackSampler(const std::shared_ptr<const Examples>& examples, std::shared_ptr<const Sampler> sampler,
              const BatchOptions& options, uint64_t seed, int64_t ranks);

  /// One rank's batches. There are more than usual only if even tight packs are too many. Examples are repeated only if
  /// there are fewer of them than batches.
  Batches epoch(int64_t index, int64_t rank) const;
  const std::vector<int64_t>& oversized() const { return loader_.oversized(); }

 private:
  Batches packs_of(int64_t index) const;
  void tighten(Batches& packs) const;

  Loader loader_;
  int64_t ranks_;
  int64_t usual_packs_ = 0;  // of all ranks together
};

}  // namespace graphfit
