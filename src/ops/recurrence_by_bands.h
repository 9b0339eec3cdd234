#pragma once

#include "ops/recurrence.h"

namespace graphfit {

/// Whether graphfit's own products can take a recurrence with this weight.
bool suits_bands(const Tensor& weight);

/// `recurrence` for such a weight. With `gives_last`, the result is each sequence's last state.
Tensor recurrence_by_bands(Cell cell, const GateInputs& inputs, const Tensor& weight, const Tensor& bias,
                           const std::vector<int64_t>& rows_by_time, const Tensor& start, bool gives_last);

}  // namespace graphfit
