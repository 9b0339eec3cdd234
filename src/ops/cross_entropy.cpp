#include "ops/cross_entropy.h"

#include <ATen/ATen.h>

#include "core/tensors.h"
#include "core/threads.h"
#include "kernels/cpu/cross_entropy.h"
#include "ops/dense_product.h"
#include "ops/first_order.h"

namespace graphfit {
namespace {

using kernels::cpu::CrossEntropy;

/// LibTorch takes the rest, and says what is wrong with those that are malformed.
bool suits_own_loss(const Tensor& outputs, const Tensor& targets) {
  if (!has_own_product(outputs) || outputs.dim() != 2 || outputs.numel() == 0 || !targets.is_cpu() ||
      targets.scalar_type() != at::kLong || targets.sizes() != outputs.sizes().slice(0, 1) || !targets.is_contiguous())
    return false;
  const auto [least, most] = std::ranges::minmax(elements<const int64_t>(targets));
  return least >= 0 && most < outputs.size(1) && outputs.size(1) <= CrossEntropy::most_classes;
}

void share_loss_rows(const CrossEntropy& args, int64_t rows) {
  share_range(rows, (1 << 13) / args.classes, [&](int64_t first, int64_t end) { kernels::cpu::run(args, first, end); });
}

}  // namespace

Tensor summed_cross_entropy(const Tensor& outputs, const Tensor& targets) {
  const auto composed = [targets](const std::vector<Tensor>& in) {
    return at::cross_entropy_loss(in[0], targets, {}, at::Reduction::Sum);
  };
  if (!suits_own_loss(outputs, targets)) return composed({outputs});
  const int64_t rows = outputs.size(0);
  const Tensor log_sums = at::empty({rows, 2}, at::kFloat);
  const auto arguments = [targets, log_sums](const Tensor& x) {
    return CrossEntropy{.outputs = x.const_data_ptr<float>(),
                        .targets = targets.const_data_ptr<int64_t>(),
                        .log_sums = log_sums.data_ptr<float>(),
                        .classes = x.size(1)};
  };
  const auto forward = [&](const std::vector<Tensor>& in) {
    const CrossEntropy args = arguments(in[0]);
    share_loss_rows(args, rows);
    double sum = 0;
    for (int64_t row = 0; row < rows; ++row)
      sum +=
          args.log_sums[2 * row + 1] - (args.outputs[row * args.classes + args.targets[row]] - args.log_sums[2 * row]);
    Tensor loss = at::empty({}, at::kFloat);
    *loss.data_ptr<float>() = static_cast<float>(sum);
    return loss;
  };
  const auto backward = [arguments, rows](const Backward& pass) {
    const Tensor grad = at::empty_like(pass.inputs[0]);
    CrossEntropy args = arguments(pass.inputs[0]);
    args.outputs_grad = grad.data_ptr<float>();
    args.grad = *pass.grad.const_data_ptr<float>();
    share_loss_rows(args, rows);
    return std::vector{grad};
  };
  return FirstOrderOp{
      .name = "cross entropy", .forward = forward, .backward = backward, .composed = composed}({outputs.contiguous()});
}

}  // namespace graphfit
