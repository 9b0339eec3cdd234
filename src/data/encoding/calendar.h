#pragma once

// The features of a column of times.

#include "graphfit/data/options.h"
#include "graphfit/data/schema.h"

namespace graphfit {

/// Of the day, the week and the year, it keeps the cycles that the training rows go through twice.
void fit_calendar(Schema::Feature& feature, const Dataset& dataset, const DataOptions& options,
                  const Tensor& is_training);
/// The same from `Times::local`.
void fit_calendar(Schema::Feature& feature, const Tensor& local, const Tensor& is_training);

/// float32 [rows, 1 + 4 cycles]: the place in the training period, which stops at -1 and 1, and then the sines and
/// cosines of each cycle's first two harmonics. All are 0 for a blank.
Tensor encode_calendar(const Dataset& dataset, const Schema::Feature& feature);
Tensor encode_calendar(const Tensor& local, const Schema::Feature& feature);

}  // namespace graphfit
