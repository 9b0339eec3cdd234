#pragma once

#include <string>

#include "graphfit/data/examples.h"

namespace graphfit {

/// Examples whose data someone else holds and collates, so that only their sizes are known.
class SizedExamples final : public Examples {
 public:
  /// `counts` is int64 [examples, 3] on the CPU: nodes, edges, and rows of any other kind.
  SizedExamples(Tensor counts, std::string noun);

  int64_t count() const override { return counts_.size(0); }
  Level level() const override { return Level::graph; }
  std::string noun() const override { return noun_; }
  int64_t row(int64_t example) const override { return example; }
  int64_t label(int64_t /*example*/) const override { return -1; }
  std::string name(int64_t example) const override;
  PackSize shared_size() const override { return {}; }
  PackSize size(int64_t example) const override;
  std::future<Pack> collate(std::span<const Draw> draws, const StepKey& step, std::launch policy) const override;

 private:
  Tensor counts_;
  at::TensorAccessor<const int64_t, 2> at_;
  std::string noun_;
};

/// The example of each draw.
std::vector<int64_t> examples_of(std::span<const Draw> draws);
/// One draw for each example, in order.
std::vector<Draw> draws_of(std::span<const int64_t> examples);

}  // namespace graphfit
