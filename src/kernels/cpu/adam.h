#pragma once

#include <cstdint>

namespace graphfit::kernels::cpu {

/// One step of Adam on float32 elements. LibTorch's fused one wakes all threads for each tensor, which is most of the
/// time of a small model's update.
struct AdamStep {
  float* parameters;
  const float* gradients;
  float* means;
  float* squares;
  float l2;           ///< weight decay in the gradient
  float shrink;       ///< the factor of decoupled weight decay
  float mean_rate;    ///< 1 - beta1
  float square_rate;  ///< 1 - beta2
  float step_size;    ///< lr / (1 - beta1^t)
  float root_scale;   ///< 1 / sqrt(1 - beta2^t)
  float eps;
};

void run(const AdamStep& args, int64_t begin, int64_t end);

}  // namespace graphfit::kernels::cpu
