#pragma once

#include <algorithm>
#include <cstdint>
#include <map>
#include <optional>

namespace graphfit {

/// A thread's number within a parallel op. Empty outside any.
using Teammate = std::optional<int>;

/// What an op would take if all its threads were at their own peaks at once. Unlike the real peak, that does not depend
/// on timing, so a plan that rests on it is the same each time.
class TeamPeak {
 public:
  /// `change` is negative for a block that is freed, and `used` includes it. Returns the use to count.
  int64_t note(Teammate thread, int64_t change, int64_t used) {
    if (!thread) {
      shares_.clear();
      return used;
    }
    if (shares_.empty()) total_ = used - change;
    Share& own = shares_[*thread];
    own.live += change;
    total_ += std::max<int64_t>(own.live - own.peak, 0);
    own.peak = std::max(own.peak, own.live);
    return total_;
  }

 private:
  struct Share {
    int64_t live = 0;
    int64_t peak = 0;
  };
  std::map<int, Share> shares_;
  int64_t total_ = 0;
};

}  // namespace graphfit
