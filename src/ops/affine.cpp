#include "graphfit/ops/affine.h"

#include <ATen/ATen.h>
#include <torch/csrc/autograd/custom_function.h>

#include "ops/affine_pairs.h"
#include "ops/dense_product.h"
#include "ops/device_switch.h"
#include "ops/saved_value.h"

namespace graphfit {
namespace {

/// In a pair of maps with ReLU between them, the second applies ReLU's derivative while it writes its input's gradient.
enum class ReluAt { nowhere, output, output_of_first, input_of_second };

struct AffineCall {
  bool has_bias;
  bool has_sum;
  ReluAt relu;
  bool rounds;
  at::ScalarType input_type;
};

struct AffineFunction : torch::autograd::Function<AffineFunction> {
  static Tensor forward(AutogradContext* context, const Tensor& x, const Tensor& weight,
                        const std::optional<Tensor>& bias, const std::optional<Tensor>& sum, ReluAt relu) {
    const bool ends_in_relu = relu == ReluAt::output || relu == ReluAt::output_of_first;
    const bool rounds = rounds_operands(weight);
    Tensor y = sum ? *sum : at::empty({x.size(0), weight.size(0)}, type_of_product(weight.size(0)));
    product_into(y, x.stride(1) == 1 ? x : x.contiguous(), weight.t(),
                 {.bias = bias.value_or(Tensor()), .adds = sum.has_value(), .relu = ends_in_relu, .rounds = rounds});
    if (sum) context->mark_dirty({y});
    const bool needs_x = weight.requires_grad() || relu == ReluAt::input_of_second;
    context->save_for_backward({needs_x ? x : Tensor(), weight, ends_in_relu ? y : Tensor()});
    save_value(context, AffineCall{bias.has_value(), sum.has_value(), relu, rounds, x.scalar_type()});
    return y;
  }

  static variable_list backward(AutogradContext* context, const variable_list& grads) {
    const auto [has_bias, has_sum, relu, rounds, input_type] = saved_value<AffineCall>(context);
    const variable_list saved = context->get_saved_variables();
    const Tensor& x = saved[0];
    const bool is_recorded = at::GradMode::is_enabled();  // LibTorch's products then give the second derivative
    const bool gates = relu == ReluAt::output || (relu == ReluAt::output_of_first && is_recorded);
    const Tensor grad = gates ? at::threshold_backward(grads[0], saved[2], 0) : grads[0].contiguous();
    const bool wants_bias = has_bias && context->needs_input_grad(2);
    variable_list result{{}, {}, {}, has_sum ? grad : Tensor(), {}};
    if (context->needs_input_grad(0)) {
      result[0] = is_recorded ? widened(grad).mm(saved[1])
                              : product(grad, saved[1], input_type,
                                        {.gate = relu == ReluAt::input_of_second ? x : Tensor(), .rounds = rounds});
    }
    if (context->needs_input_grad(1) && is_recorded) {
      // What flows back to x must be gated.
      result[1] = widened(grad).t().mm(widened(relu == ReluAt::input_of_second ? x.relu() : x));
    } else if (context->needs_input_grad(1)) {
      if (wants_bias) result[2] = at::empty({grad.size(1)}, at::kFloat);
      result[1] = product(grad.t(), x, at::kFloat, {.row_sums = result[2], .rounds = rounds});
    }
    if (wants_bias && !result[2].defined()) result[2] = grad.sum(0, /*keepdim=*/false, at::kFloat);
    return result;
  }
};

/// LibTorch takes the rest, and says what is wrong with those that are malformed.
bool suits_own_kernel(const Tensor& x, const Tensor& weight, const Tensor& bias) {
  return has_own_product_of_rows(x) && has_own_product(weight) && x.dim() == 2 && weight.dim() == 2 &&
         x.size(1) == weight.size(1) &&
         (!bias.defined() || (has_own_product(bias) && bias.sizes() == weight.sizes().slice(0, 1)));
}

Tensor own_affine(const Tensor& x, const Tensor& weight, const Tensor& bias, ReluAt relu, const Tensor& sum = {}) {
  const auto optional = [](const Tensor& given) { return given.defined() ? std::optional(given) : std::nullopt; };
  return AffineFunction::apply(x, weight, optional(bias), optional(sum), relu);
}

Tensor affine_map(const Tensor& x, const Tensor& weight, const Tensor& bias, ReluAt relu) {
  if (x.dim() > 2)
    return affine_map(x.flatten(0, -2), weight, bias, relu).unflatten(0, x.sizes().slice(0, x.dim() - 1));
  if (suits_own_kernel(x, weight, bias)) return own_affine(x, weight, bias, relu);
  return relu == ReluAt::output ? at::linear(x, weight, bias).relu_() : at::linear(x, weight, bias);
}

}  // namespace

Tensor affine(const Tensor& x, const Tensor& weight, const Tensor& bias) {
  return affine_map(x, weight, bias, ReluAt::nowhere);
}

Tensor affine_relu(const Tensor& x, const Tensor& weight, const Tensor& bias) {
  return affine_map(x, weight, bias, ReluAt::output);
}

Tensor add_affine(const Tensor& sum, const Tensor& x, const Tensor& weight, const Tensor& bias) {
  if (!suits_own_kernel(x, weight, bias) || !has_own_product_of_rows(sum) || sum.is_view())
    return sum.add_(at::linear(x, weight, bias));
  return own_affine(x, weight, bias, ReluAt::nowhere, sum);
}

Tensor perceptron(const Tensor& x, const Tensor& first_weight, const Tensor& first_bias, const Tensor& second_weight,
                  const Tensor& second_bias) {
  if (!suits_own_kernel(x, first_weight, first_bias))
    return affine(affine_relu(x, first_weight, first_bias), second_weight, second_bias);
  return own_affine(own_affine(x, first_weight, first_bias, ReluAt::output_of_first), second_weight, second_bias,
                    ReluAt::input_of_second);
}

}  // namespace graphfit
