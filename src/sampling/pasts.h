#pragma once

#include <ranges>

#include "data/related/encoded_tables.h"

namespace graphfit {

/// Finds what a row of related tables could see at some time. Any number of threads may use it.
class Pasts {
 public:
  /// Consecutive entries of a relation.
  struct Entries {
    int64_t first = 0;
    int64_t count = 0;
  };

  /// A relation, from its target's side.
  struct Way {
    int32_t relation;
    int32_t source_type;
    const int32_t* offsets;  ///< null for a link
    const int32_t* sources;
    const double* own_times;
    const double* source_times;
    int64_t longest;  ///< of its lists

    bool has_times() const { return own_times != nullptr || source_times != nullptr; }
    /// Minus infinity if it has none.
    double time(int64_t entry) const {
      if (own_times != nullptr) return own_times[entry];
      return source_times != nullptr ? source_times[sources[entry]] : -HUGE_VAL;
    }
    /// Those of a row from strictly before that time, earliest first.
    Entries before(int32_t row, double moment) const {
      if (offsets == nullptr) return {row, sources[row] >= 0 && time(row) < moment ? 1 : 0};
      const auto all = std::views::iota(offsets[row], offsets[row + 1]);
      return {offsets[row],
              std::ranges::partition_point(all, [&](int32_t entry) { return time(entry) < moment; }) - all.begin()};
    }
  };

  /// The tables must outlive it.
  explicit Pasts(const EncodedTables& tables);

  std::span<const Way> into(int32_t type) const { return ways_[type]; }

 private:
  std::vector<std::vector<Way>> ways_;  // by target type
};

}  // namespace graphfit
