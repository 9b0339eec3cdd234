#pragma once

#include "graphfit/core/tensor.h"

namespace graphfit {

/// [2, width] The mean and the variance of each column of x [rows, width], or zeros for no rows. Differentiable once.
Tensor column_moments(const Tensor& x);

}  // namespace graphfit
