#pragma once

#include "graphfit/data/options.h"

namespace graphfit {

/// int64 [pairs, 2] The dataset's nodes that a table for `--pairs` names.
Tensor read_pairs(const std::filesystem::path& path, const Dataset& dataset, const DataOptions& options);

}  // namespace graphfit
