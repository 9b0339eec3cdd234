#pragma once

#include "graphfit/core/tensor.h"

// Two linear maps with no pass over their rows between them. Shapes are not checked.
namespace graphfit {

/// sum + x W^T + b, in the place of `sum`, which is contiguous and which no op has saved.
Tensor add_affine(const Tensor& sum, const Tensor& x, const Tensor& weight, const Tensor& bias);

/// max(x W1^T + b1, 0) W2^T + b2
Tensor perceptron(const Tensor& x, const Tensor& first_weight, const Tensor& first_bias, const Tensor& second_weight,
                  const Tensor& second_bias);

}  // namespace graphfit
