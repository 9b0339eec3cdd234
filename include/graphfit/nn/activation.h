#pragma once

#include <string>
#include <vector>

#include "graphfit/core/tensor.h"

namespace graphfit {

/// With PyTorch's default parameters.
enum class Activation { relu, leaky_relu, elu, gelu, silu, tanh, none };
std::vector<std::string> enum_names(Activation);

Tensor activate(const Tensor& x, Activation activation);

}  // namespace graphfit
