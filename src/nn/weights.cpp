#include "core/fail.h"
#include "graphfit/nn/model.h"

namespace graphfit {

TensorMap parameters_of(const torch::nn::Module& module) {
  TensorMap parameters;
  for (const auto& item : module.named_parameters()) {
    if (item.value().defined()) parameters.emplace(item.key(), item.value());
  }
  return parameters;
}

TensorMap weights_of(const torch::nn::Module& module) {
  TensorMap weights = parameters_of(module);
  for (const auto& item : module.named_buffers()) {
    if (item.value().defined()) weights.emplace(item.key(), item.value());
  }
  return weights;
}

void load_weights(torch::nn::Module& module, const TensorMap& weights) {
  const TensorMap own = weights_of(module);
  for (const auto& [name, tensor] : weights) {
    if (!own.contains(name)) fail("the weights hold {}, which this model does not have.", name);
  }
  for (const auto& [name, tensor] : own) {
    const auto saved = weights.find(name);
    if (saved == weights.end()) fail("the weights lack {}, which this model has.", name);
    if (saved->second.sizes() != tensor.sizes()) {
      fail("{} is [{}] in the weights, but [{}] in this model.", name, fmt::join(saved->second.sizes(), ", "),
           fmt::join(tensor.sizes(), ", "));
    }
  }
  const torch::NoGradGuard no_gradients;
  for (const auto& [name, tensor] : own) tensor.copy_(weights.at(name));
}

}  // namespace graphfit
