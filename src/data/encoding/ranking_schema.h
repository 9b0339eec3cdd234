#pragma once

#include <array>
#include <cstdint>
#include <string>
#include <vector>

#include "graphfit/core/tensor.h"

namespace graphfit {

/// `Schema::ranking`: whom the rows of a model's vectors stand for.
struct RankingSchema {
  /// Each id is followed by a line break, since there may be millions. The second has the targets, if those are a set
  /// of their own.
  std::array<std::string, 2> ids{};
  std::vector<int64_t> unlinked{};  ///< the rows of ids that had no training link, rising
  std::vector<std::string> relations{};

  /// int32 [others] The row here of each of `others`, which are laid out like `ids`, or -1.
  Tensor rows_of(const std::array<std::string, 2>& others) const;
};

}  // namespace graphfit
