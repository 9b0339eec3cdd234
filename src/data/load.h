#pragma once

#include "graphfit/data/options.h"

namespace graphfit {

/// `load_dataset`, with `ReadOptions::keeps_sparse`.
Dataset load_lean_dataset(const DataOptions& options);

}  // namespace graphfit
