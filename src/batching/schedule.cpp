#include "batching/schedule.h"

namespace graphfit {

void Schedule::add(PlannedPack pack, RandomKey step) {
  pack.step = step;
  if (cap_) pack.predicted_bytes = pack.streams ? cap_->streamed_peak() : cap_->peak(pack.size);
  packs_.push_back(std::move(pack));
}

void Schedule::plan_prefetch(int64_t room) {
  for (size_t i = 0; i + 1 < packs_.size(); ++i) {
    const int64_t waiting = cap_ && !examples_->samples_neighbors() ? cap_->waiting(packs_[i + 1].size) : 0;
    packs_[i].prefetches_next = waiting == 0 || packs_[i].predicted_bytes + waiting <= room;
    if (packs_[i].prefetches_next) packs_[i].prefetched_bytes = waiting;
  }
}

Pack Schedule::collate(int64_t index, bool may_prefetch) {
  const auto start = [&](const PlannedPack& pack, std::launch policy) {
    next_ = examples_->collate(pack.draws, pack.of_step ? StepKey(pack.step, *pack.of_step) : pack.step, policy);
  };
  if (next_index_ != index) {
    drop_prefetched();
    start(packs_[index], std::launch::deferred);
  }
  next_index_ = -1;
  Pack pack = next_.get();
  if (may_prefetch && packs_[index].prefetches_next) {
    constexpr int64_t worth_a_thread = 100'000;  // below this, starting one costs more than the copying
    const PackSize& size = packs_[index + 1].size;
    start(packs_[index + 1], size.nodes + size.edges < worth_a_thread ? std::launch::deferred : std::launch::async);
    next_index_ = index + 1;
  }
  return pack;
}

void Schedule::drop_prefetched() {
  next_ = {};
  next_index_ = -1;
}

}  // namespace graphfit
