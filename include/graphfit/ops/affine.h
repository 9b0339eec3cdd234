#pragma once

#include "graphfit/core/tensor.h"

namespace graphfit {

/// x W^T + b, as `torch::linear`: x is [..., in], `weight` [out, in], and `bias` optional. In float32 on the CPU it
/// runs on a kernel for the thin shapes of GNNs, which takes no memory outside the budget and gives a row the same
/// bits in any pack.
Tensor affine(const Tensor& x, const Tensor& weight, const Tensor& bias = {});
/// max(x W^T + b, 0) in the same pass.
Tensor affine_relu(const Tensor& x, const Tensor& weight, const Tensor& bias = {});

}  // namespace graphfit
