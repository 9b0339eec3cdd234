#include "ops/first_order.h"

#include <torch/csrc/autograd/autograd.h>
#include "core/fail.h"
#include "ops/saved_value.h"

namespace graphfit {
namespace {

struct FirstOrderCall {
  FirstOrderOp op;
  std::vector<bool> is_given;  // autograd is shown only the inputs that are defined
};

std::vector<Tensor> composed_backward(const FirstOrderOp& op, const Backward& pass) {
  // Aliases, so that a gradient is the partial one even where one input derives from another.
  std::vector<Tensor> inputs = pass.inputs;
  std::vector<Tensor> wanted;
  for (size_t i = 0; i < inputs.size(); ++i) {
    if (pass.wants[i]) wanted.push_back(inputs[i] = inputs[i].alias());
  }
  const std::vector<Tensor> found =
      torch::autograd::grad({op.composed(inputs)}, wanted, {pass.grad}, true, /*create_graph=*/true);
  std::vector<Tensor> grads(inputs.size());
  for (size_t i = 0, next = 0; i < grads.size(); ++i) {
    if (pass.wants[i]) grads[i] = found[next++];
  }
  return grads;
}

struct FirstOrderFunction : torch::autograd::Function<FirstOrderFunction> {
  static Tensor forward(AutogradContext* context, at::TensorList given, const FirstOrderCall& call) {
    std::vector<Tensor> inputs(call.is_given.size());
    for (size_t i = 0, next = 0; i < inputs.size(); ++i) {
      if (call.is_given[i]) inputs[i] = given[next++];
    }
    Tensor output = call.op.forward(inputs);
    if (!call.op.keeps_inputs) inputs.assign(inputs.size(), {});
    inputs.push_back(call.op.keeps_output ? output : Tensor());
    context->save_for_backward(std::move(inputs));
    save_value(context, call);
    return output;
  }

  static variable_list backward(AutogradContext* context, const variable_list& grads) {
    const auto& call = saved_value<FirstOrderCall>(context);
    if (at::GradMode::is_enabled() && !call.op.composed)
      fail<Error>("{} has no second derivative. Leave create_graph off.", call.op.name);
    Backward pass{context->get_saved_variables(), {}, grads[0].contiguous(), {}};
    pass.output = std::move(pass.inputs.back());
    pass.inputs.pop_back();
    size_t next = 0;
    for (const bool is_given : call.is_given) pass.wants.push_back(is_given && context->needs_input_grad(next++));

    const std::vector<Tensor> all =
        at::GradMode::is_enabled() ? composed_backward(call.op, pass) : call.op.backward(pass);
    variable_list result;
    for (size_t i = 0; i < all.size(); ++i) {
      if (call.is_given[i]) result.push_back(all[i]);
    }
    result.emplace_back();  // for `call`
    return result;
  }
};

}  // namespace

Tensor FirstOrderOp::operator()(const std::vector<Tensor>& inputs) const {
  FirstOrderCall call{*this, {}};
  std::vector<Tensor> given;
  for (const Tensor& input : inputs) {
    call.is_given.push_back(input.defined());
    if (input.defined()) given.push_back(input);
  }
  return FirstOrderFunction::apply(at::TensorList(given), call);
}

}  // namespace graphfit
