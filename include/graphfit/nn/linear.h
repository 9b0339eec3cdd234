#pragma once

#include <torch/nn/modules/linear.h>

#include "graphfit/ops/affine.h"

namespace graphfit {

class LinearImpl : public torch::nn::LinearImpl {
 public:
  using torch::nn::LinearImpl::LinearImpl;
  // NOLINTNEXTLINE(bugprone-derived-method-shadowing-base-method): LibTorch's holders call it by the static type
  Tensor forward(const Tensor& x) { return affine(x, weight, bias); }
};

/// `torch::nn::Linear` on `affine`.
TORCH_MODULE(Linear);

}  // namespace graphfit
