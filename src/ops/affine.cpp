#include "graphfit/ops/affine.h"

#include <ATen/ATen.h>
#include <torch/csrc/autograd/custom_function.h>

#include "ops/dense_product.h"
#include "ops/saved_value.h"

namespace graphfit {
namespace {

struct AffineFunction : torch::autograd::Function<AffineFunction> {
  static Tensor forward(AutogradContext* context, const Tensor& x, const Tensor& weight,
                        const std::optional<Tensor>& bias, bool relu) {
    Tensor y = product(x, weight.t(), {.bias = bias.value_or(Tensor()), .relu = relu});
    context->save_for_backward({weight.requires_grad() ? x : Tensor(), weight, relu ? y : Tensor()});
    context->saved_data["has_bias"] = bias.has_value();
    return y;
  }

  static variable_list backward(AutogradContext* context, const variable_list& grads) {
    const variable_list saved = context->get_saved_variables();
    const Tensor grad = saved[2].defined() ? at::threshold_backward(grads[0], saved[2], 0) : grads[0].contiguous();
    const auto times = [](const Tensor& a, const Tensor& b) {
      return at::GradMode::is_enabled() ? a.mm(b) : product(a, b);  // LibTorch's has a second derivative
    };
    variable_list result(4);
    if (context->needs_input_grad(0)) result[0] = times(grad, saved[1]);
    if (context->needs_input_grad(1)) result[1] = times(grad.t(), saved[0]);
    if (context->saved_data["has_bias"].toBool() && context->needs_input_grad(2)) result[2] = grad.sum(0);
    return result;
  }
};

Tensor affine_map(const Tensor& x, const Tensor& weight, const Tensor& bias, bool relu) {
  // LibTorch also takes what is malformed, and says what is wrong with it.
  const bool is_ours = has_own_product(x) && has_own_product(weight) && x.dim() >= 2 && weight.dim() == 2 &&
                       x.size(-1) == weight.size(1) &&
                       (!bias.defined() || (has_own_product(bias) && bias.sizes() == weight.sizes().slice(0, 1)));
  if (!is_ours) return relu ? at::linear(x, weight, bias).relu_() : at::linear(x, weight, bias);
  if (x.dim() > 2)
    return affine_map(x.flatten(0, -2), weight, bias, relu).unflatten(0, x.sizes().slice(0, x.dim() - 1));
  return AffineFunction::apply(x, weight, bias.defined() ? std::optional(bias) : std::nullopt, relu);
}

}  // namespace

Tensor affine(const Tensor& x, const Tensor& weight, const Tensor& bias) { return affine_map(x, weight, bias, false); }

Tensor affine_relu(const Tensor& x, const Tensor& weight, const Tensor& bias) {
  return affine_map(x, weight, bias, true);
}

}  // namespace graphfit
