#pragma once

// The ways to share rows out. `strata` is int32 [rows], with -1 for a row that goes into no part. Each gives int8
// [rows].

#include "data/splits/split.h"

namespace graphfit {

Tensor random_split(const Tensor& strata, const SplitOptions& options, uint64_t seed);

/// `groups` is int32 [rows]. A row with -1 is a group of its own.
Tensor split_by_group(const Tensor& strata, const Tensor& groups, const SplitOptions& options, uint64_t seed);

/// float64 [2 + rows]: where the validation and the test part start, or NaN, and then each row's time. Throws if a row
/// that is to be split has none.
Tensor starts_and_times(const Dataset& dataset, const Column& column, const Tensor& strata, const DataOptions& data);
/// Rows of the same time stay together.
Tensor split_by_time(const Tensor& starts_and_times, const Tensor& strata, const SplitOptions& options);

}  // namespace graphfit
