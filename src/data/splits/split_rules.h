#pragma once

// The ways to share rows out. `strata` is int32 [rows], with -1 for a row that goes into no part. Each gives int8
// [rows].

#include "data/splits/split.h"
#include "data/time/moments.h"

namespace graphfit {

Tensor random_split(const Tensor& strata, const SplitOptions& options, uint64_t seed);

/// `groups` is int32 [rows]. A row with -1 is a group of its own.
Tensor split_by_group(const Tensor& strata, const Tensor& groups, const SplitOptions& options, uint64_t seed);

/// Throws if a row that is to be split has none.
Times times_to_split_by(const Dataset& dataset, const Column& column, const Tensor& strata,
                        std::optional<DateOrder> order);
/// Rows of the same time stay together.
Tensor split_by_time(const Times& times, const Tensor& strata, const SplitOptions& options);

}  // namespace graphfit
