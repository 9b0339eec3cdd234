#pragma once

#include <cstdint>

namespace graphfit::kernels::cpu {

/// -log softmax(outputs)[target] for each row, in float32. It runs backward if `outputs_grad` is given.
struct CrossEntropy {
  static constexpr int64_t most_classes = 4096;

  const float* outputs = nullptr;  ///< [rows, classes]
  const int64_t* targets = nullptr;
  float* log_sums = nullptr;  ///< [rows, 2] The largest output, and the logarithm of the sum of powers about it.
  float* outputs_grad = nullptr;
  float grad = 0;  ///< of the summed loss
  int64_t classes = 0;
};

void run(const CrossEntropy& args, int64_t begin, int64_t end);

}  // namespace graphfit::kernels::cpu
