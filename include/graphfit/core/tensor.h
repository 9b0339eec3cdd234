#pragma once

#include <ATen/core/Tensor.h>

#include <functional>
#include <map>
#include <string>

namespace graphfit {

using Tensor = at::Tensor;  ///< The same type as `torch::Tensor`.
using TensorMap = std::map<std::string, Tensor, std::less<>>;

}  // namespace graphfit
