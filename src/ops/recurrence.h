#pragma once

#include <span>
#include <vector>

#include "graphfit/core/tensor.h"
#include "kernels/arguments.h"

namespace graphfit {

using kernels::Cell;
using kernels::gate_count;

/// Runs a cell along sequences that lie by time: the first step of all, then the second of those that have one, and so
/// on. They are sorted by falling length, so the `rows_by_time[t]` that go on are always the first, and nothing is
/// padded.
///
/// `inputs` [tokens, gates * width] is the input's share of the gates. `weight` [gates * width, width] and `bias` map
/// the state, which starts as `start` [sequences, width], or as 0 if that is undefined. The result is the state after
/// each token, [tokens, width]. It has a first derivative only.
Tensor recurrence(Cell cell, const Tensor& inputs, const Tensor& weight, const Tensor& bias,
                  const std::vector<int64_t>& rows_by_time, const Tensor& start = {});

}  // namespace graphfit
