// LibTorch's fused kernels update in place in one pass. Its torch::optim classes would allocate temporaries in every
// step, and their state in the first.

#include "graphfit/train/optimizers.h"

#include <ATen/ATen.h>

#include "core/fail.h"

namespace graphfit {

Optimizer::Optimizer(const std::vector<Tensor>& parameters) {
  std::ranges::copy_if(parameters, std::back_inserter(parameters_), &Tensor::requires_grad);
  if (parameters_.empty()) fail("the optimizer got no parameter that requires a gradient.");
  for (const Tensor& parameter : parameters_) {
    if (!parameter.is_contiguous()) fail("the optimizer needs contiguous parameters. Register them with contiguous().");
  }
}

std::vector<Tensor> Optimizer::gradients() const {
  std::vector<Tensor> found;
  found.reserve(parameters_.size());
  for (const Tensor& parameter : parameters_) {
    if (!parameter.grad().defined())
      fail<Error>("a parameter has no gradient. Run Executor::accumulate or backward before step.");
    found.push_back(parameter.grad().contiguous());
  }
  return found;
}

std::vector<Tensor> Optimizer::zeros_like_parameters() const {
  std::vector<Tensor> zeros;
  zeros.reserve(parameters_.size());
  for (const Tensor& parameter : parameters_) zeros.push_back(at::zeros_like(parameter));
  return zeros;
}

void Adam::Options::describe(Fields& f) {
  f("lr", lr, at_least(0));
  f("weight_decay", weight_decay, at_least(0));
  f("beta1", beta1, at_least_and_below(0, 1));
  f("beta2", beta2, at_least_and_below(0, 1));
  f("eps", eps, above(0));
}

Adam::Adam(const std::vector<Tensor>& parameters, const Options& options, bool decoupled)
    : Optimizer(parameters),
      options_(options),
      decoupled_(decoupled),
      means_(zeros_like_parameters()),
      squares_(zeros_like_parameters()),
      steps_tensor_(at::zeros({}, at::dtype(at::kFloat).device(parameters.front().device()))) {
  check_options(options_, "optimizer");
}

void Adam::step() {
  const at::NoGradGuard no_gradients;
  const std::vector<Tensor> grads = gradients();
  const std::vector<Tensor> steps(grads.size(), steps_tensor_.fill_(++steps_));
  const Options& o = options_;
  if (decoupled_) {
    at::_fused_adamw_(parameters(), grads, means_, squares_, {}, steps, o.lr, o.beta1, o.beta2, o.weight_decay, o.eps,
                      /*amsgrad=*/false, /*maximize=*/false);
  } else {
    at::_fused_adam_(parameters(), grads, means_, squares_, {}, steps, o.lr, o.beta1, o.beta2, o.weight_decay, o.eps,
                     /*amsgrad=*/false, /*maximize=*/false);
  }
}

void Sgd::Options::describe(Fields& f) {
  f("lr", lr, at_least(0));
  f("weight_decay", weight_decay, at_least(0));
  f("momentum", momentum, at_least_and_below(0, 1));
  f("nesterov", nesterov);
  f.check(!nesterov || momentum > 0, "nesterov", "needs a momentum above 0.");
}

Sgd::Sgd(const std::vector<Tensor>& parameters, const Options& options) : Optimizer(parameters), options_(options) {
  check_options(options_, "optimizer");
  if (options.momentum > 0) velocities_ = zeros_like_parameters();
}

void Sgd::step() {
  const at::NoGradGuard no_gradients;
  // With no dampening, velocities that start at zero make the first step like any other.
  at::_fused_sgd_(parameters(), gradients(), velocities_, options_.weight_decay, options_.momentum, options_.lr,
                  /*dampening=*/0, options_.nesterov, /*maximize=*/false, /*is_first_step=*/false);
}

}  // namespace graphfit
