#pragma once

#include <optional>

#include "graphfit/data/options.h"

namespace graphfit {

/// The code of each part in a split tensor; -1 is a row in no part.
enum Part : int8_t { train_part, val_part, test_part };

/// The data's own split column for a task at `level`, or null.
const Column* own_split(const Dataset& dataset, Level level);

/// int8 [rows at `level`] The part of each row that `labels` (int32, -1 for none) covers. A random split keeps the
/// nodes of each graph of a collection together.
Tensor split_rows(const Dataset& dataset, Level level, const Tensor& labels, const std::optional<SplitOptions>& options,
                  uint64_t seed);

}  // namespace graphfit
