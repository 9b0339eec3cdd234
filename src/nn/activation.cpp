#include "graphfit/nn/activation.h"

#include <ATen/ATen.h>

namespace graphfit {

std::vector<std::string> enum_names(Activation /*activation*/) {
  return {"relu", "leaky_relu", "elu", "gelu", "silu", "tanh", "none"};
}

Tensor activate(const Tensor& x, Activation activation) {
  switch (activation) {
    case Activation::relu:
      return x.relu();
    case Activation::leaky_relu:
      return at::leaky_relu(x);
    case Activation::elu:
      return at::elu(x);
    case Activation::gelu:
      return at::gelu(x);
    case Activation::silu:
      return at::silu(x);
    case Activation::tanh:
      return x.tanh();
    case Activation::none:
      break;
  }
  return x;
}

}  // namespace graphfit
