#include "exec/gradient_buffer.h"

#include <ATen/ATen.h>
#include <c10/util/ScopeExit.h>

#include <set>

#include "core/fail.h"
#include "core/threads.h"

namespace graphfit {

GradientBuffer::GradientBuffer(const std::vector<Tensor>& parameters) {
  std::set<const void*> seen;  // a tied weight has several names
  for (const Tensor& parameter : parameters) {
    if (parameter.requires_grad() && seen.insert(parameter.unsafeGetTensorImpl()).second)
      parameters_.push_back(parameter);
  }
  if (parameters.empty() || (parameters_.empty() && at::GradMode::is_enabled()))
    fail("the model has no parameters to train.");
  // Each piece starts on a 64-byte boundary, as a tensor of its own would.
  const auto padded = [](const Tensor& parameter) { return (parameter.numel() + 15) / 16 * 16; };
  int64_t elements = 0;
  for (const Tensor& parameter : parameters_) elements += padded(parameter);
  values_ = at::zeros({elements}, (parameters_.empty() ? parameters.back() : parameters_.front()).options());
  divisor_ = at::ones({}, values_.scalar_type());

  constexpr int64_t most_elements = 1 << 16;
  int64_t elements_left = 1 << 20;  // until they are added, these gradients exist twice
  int64_t first = 0;
  for (const Tensor& parameter : parameters_) {
    if (!values_.is_cpu() && parameter.numel() <= std::min(most_elements, elements_left)) {
      small_.push_back(pieces_.size());
      elements_left -= parameter.numel();
    }
    pieces_.push_back(values_.narrow(0, first, parameter.numel()).view(parameter.sizes()));
    first += padded(parameter);
  }
}

void GradientBuffer::zero() {
  const ShortTorchOps alone(values_.numel());
  values_.zero_();
  for (size_t i = 0; i < parameters_.size(); ++i) {
    if (parameters_[i].scalar_type() != values_.scalar_type() || parameters_[i].device() != values_.device())
      fail("all parameters must share one dtype and device, and keep them once the Executor is made.");
    parameters_[i].mutable_grad() = pieces_[i];  // the caller may have set it to none
  }
}

void GradientBuffer::divide(double weight) {
  const ShortTorchOps alone(values_.numel());
  values_.div_(divisor_.fill_(weight));
}

void GradientBuffer::collect(const std::function<void()>& backward) {
  for (const size_t i : small_) parameters_[i].mutable_grad().reset();
  const auto restores = c10::make_scope_exit([&] {
    for (const size_t i : small_) parameters_[i].mutable_grad() = pieces_[i];
  });
  backward();
  std::vector<Tensor> sums;
  std::vector<Tensor> added;
  for (const size_t i : small_) {
    if (!parameters_[i].grad().defined()) continue;
    sums.push_back(pieces_[i]);
    added.push_back(parameters_[i].grad());
  }
  if (!sums.empty()) at::_foreach_add_(sums, added);
}

}  // namespace graphfit
