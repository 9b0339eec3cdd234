#include "batching/schedule.h"

namespace graphfit {

Pack Schedule::collate(int64_t index) {
  if (std::exchange(next_index_, -1) != index) {
    next_ = {};  // a pack that was prefetched in vain is freed first
    next_ = examples_->collate(packs_[index].draws, std::launch::deferred);
  }
  Pack pack = next_.get();
  if (prefetch_ && index + 1 < size()) {
    next_ = examples_->collate(packs_[index + 1].draws, std::launch::async);
    next_index_ = index + 1;
  }
  return pack;
}

}  // namespace graphfit
