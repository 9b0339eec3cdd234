#include "graphfit/nn/mlp.h"

#include <torch/nn/modules/activation.h>
#include "core/fail.h"
#include "graphfit/nn/linear.h"

namespace graphfit {

torch::nn::Sequential mlp(const std::vector<int64_t>& widths) {
  if (widths.size() < 2) fail("mlp needs an input width and an output width, but got [{}].", fmt::join(widths, ", "));
  torch::nn::Sequential layers;
  for (size_t i = 1; i < widths.size(); ++i) {
    // A linear map does not save its output for backward, so ReLU may overwrite it.
    if (i > 1) layers->push_back(torch::nn::ReLU(torch::nn::ReLUOptions().inplace(true)));
    layers->push_back(Linear(widths[i - 1], widths[i]));
  }
  return layers;
}

}  // namespace graphfit
