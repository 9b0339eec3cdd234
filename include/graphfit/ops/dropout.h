#pragma once

#include "graphfit/core/random.h"
#include "graphfit/core/tensor.h"

namespace graphfit {

/// Zeroes each element of x [rows, ...] with probability `rate`, and scales the others by 1 / (1 - rate).
///
/// The mask is a function of `key`, the row's entry in `row_keys` (see `Graph::keys`) and the column. A row therefore
/// gets the same mask in any pack and on any device, and backward recomputes the mask instead of storing it.
Tensor dropout(const Tensor& x, double rate, const Tensor& row_keys, RandomKey key);

}  // namespace graphfit
