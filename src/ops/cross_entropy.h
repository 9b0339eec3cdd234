#pragma once

#include "graphfit/core/tensor.h"

namespace graphfit {

/// `at::cross_entropy_loss`, summed. LibTorch starts its threads for that however few the rows, so on the CPU it is
/// graphfit's own kernel.
Tensor summed_cross_entropy(const Tensor& outputs, const Tensor& targets);

}  // namespace graphfit
