#include "exec/sweep/sweep.h"

#include <deque>

#include "exec/sweep/swept_pack.h"

namespace graphfit {

Sweep::Sweep(Runner& runner, Mode mode, uint64_t step, int64_t device_bytes)
    : runner_(runner),
      mode_(mode),
      step_(step),
      shelf_(runner.device(), device_bytes, runner.scratch(), runner.is_rehearsing()) {}

std::vector<SweptResult> Sweep::run(const std::vector<SweptSource>& sources) {
  runner_.set_mode(mode_);
  const PinnedGenerators pinned(runner_);
  const at::AutoGradMode with_gradients(mode_ == Mode::train);
  std::deque<SweptPack> packs;
  for (const SweptSource& source : sources) packs.emplace_back(*this, source, packs.size());
  // All packs have the same legs, so each of these loops ends for all at once.
  const auto for_each_pack = [&](bool (SweptPack::*leg)()) {
    bool has_more = false;
    for (current_ = 0; current_ < packs.size(); ++current_) {
      has_more = (packs[current_].*leg)();
      if (packs.size() > 1) packs[current_].put_down();
    }
    current_ = 0;
    return has_more;
  };
  while (for_each_pack(&SweptPack::forward_leg)) {
  }
  while (mode_ == Mode::train && for_each_pack(&SweptPack::backward_leg)) {
  }
  std::vector<SweptResult> results;
  results.reserve(packs.size());
  for (const SweptPack& pack : packs) results.push_back(pack.result());
  return results;
}

}  // namespace graphfit
