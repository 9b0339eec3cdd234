#pragma once

#include <algorithm>
#include <array>
#include <cmath>

namespace graphfit {

/// Finds the faster of two ways to do one kind of work, from timings that arrive late. Until it knows, it has them take
/// turns.
class Race {
 public:
  static constexpr int rounds = 3;

  bool is_decided() const { return std::ranges::min(timings_) >= rounds; }
  /// 0 or 1.
  int next() { return is_decided() ? static_cast<int>(best_[1] < best_[0]) : turn_++ % 2; }

  /// Only the best timing counts, since a first call also loads code.
  void record(int way, double cost) {
    ++timings_.at(way);
    best_.at(way) = std::min(best_.at(way), cost);
  }

 private:
  int turn_ = 0;
  std::array<int, 2> timings_{};
  std::array<double, 2> best_{HUGE_VAL, HUGE_VAL};
};

}  // namespace graphfit
