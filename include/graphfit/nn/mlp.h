#pragma once

#include <torch/nn/modules/container/sequential.h>

#include <cstdint>
#include <vector>

namespace graphfit {

/// Linear maps from each width to the next, with ReLU between them.
torch::nn::Sequential mlp(const std::vector<int64_t>& widths);

}  // namespace graphfit
