#include "graphfit/ops/linear_cross_entropy.h"

#include <ATen/ATen.h>

#include "core/fail.h"
#include "ops/device_switch.h"
#include "ops/saved_value.h"

namespace graphfit {
namespace {

/// Calls `visit(first, logits)` for each block of rows. The buffer has one size whatever the rows, so that a pack's
/// memory stays linear in its tokens.
template <class Visit>
void for_each_block_of_logits(const Tensor& x, const Tensor& weight, const Tensor& bias, const Visit& visit) {
  const int64_t block = std::clamp<int64_t>((1 << 20) / weight.size(0), 256, 1024);
  const Tensor buffer = at::empty({block, weight.size(0)}, x.options());
  for (int64_t first = 0; first < x.size(0); first += block) {
    const int64_t rows = std::min(block, x.size(0) - first);
    Tensor logits = buffer.narrow(0, 0, rows);
    visit([=](const Tensor& all) { return all.narrow(0, first, rows); },
          at::addmm_out(logits, bias, x.narrow(0, first, rows), weight.t()));
  }
}

struct LinearCrossEntropyFunction : torch::autograd::Function<LinearCrossEntropyFunction> {
  static variable_list forward(AutogradContext* context, const Tensor& x, const Tensor& weight, const Tensor& bias,
                               const Tensor& targets) {
    const Tensor losses = at::empty({x.size(0)}, x.options());
    const Tensor log_totals = at::empty({x.size(0), 1}, x.options());
    const Tensor predicted = at::empty_like(targets);
    for_each_block_of_logits(x, weight, bias, [&](const auto& own, const Tensor& logits) {
      const auto [largest, place] = logits.max(1, /*keepdim=*/true);
      own(predicted).copy_(place.flatten());
      const Tensor chosen = logits.gather(1, own(targets).unsqueeze(1));
      own(log_totals).copy_(logits.sub_(largest).exp_().sum(1, /*keepdim=*/true).log_().add_(largest));
      own(losses).copy_((own(log_totals) - chosen).flatten());
    });
    context->save_for_backward({x, weight, bias, targets, log_totals});
    context->mark_non_differentiable({predicted});
    return {losses, predicted};
  }

  static variable_list backward(AutogradContext* context, const variable_list& grads) {
    if (at::GradMode::is_enabled())
      fail<Error>("linear_cross_entropy has no second derivative. Leave create_graph off.");
    const variable_list saved = context->get_saved_variables();
    const Tensor& x = saved[0];
    const Tensor& weight = saved[1];
    const Tensor of_x = at::empty_like(x);
    const Tensor of_weight = at::zeros_like(weight);
    const Tensor of_bias = at::zeros_like(saved[2]);
    for_each_block_of_logits(x, weight, saved[2], [&](const auto& own, const Tensor& logits) {
      const Tensor chosen = own(saved[3]).unsqueeze(1);
      const Tensor chances = logits.sub_(own(saved[4])).exp_();
      const Tensor of_logits =
          chances.scatter_(1, chosen, chances.gather(1, chosen) - 1).mul_(own(grads[0]).unsqueeze(1));
      Tensor of_rows = own(of_x);
      at::mm_out(of_rows, of_logits, weight);
      of_weight.addmm_(of_logits.t(), own(x));
      of_bias.add_(of_logits.sum(0));
    });
    return {of_x, of_weight, of_bias, Tensor()};
  }
};

}  // namespace

ClassScores linear_cross_entropy(const Tensor& x, const Tensor& weight, const Tensor& bias, const Tensor& targets) {
  if (x.dim() != 2 || weight.dim() != 2 || weight.size(0) == 0 || x.size(1) != weight.size(1) ||
      bias.sizes() != weight.sizes().slice(0, 1) || targets.sizes() != x.sizes().slice(0, 1)) {
    fail(
        "linear_cross_entropy: needs [rows, width], [classes, width], [classes] and [rows], but got [{}], [{}], [{}] "
        "and [{}].",
        fmt::join(x.sizes(), ", "), fmt::join(weight.sizes(), ", "), fmt::join(bias.sizes(), ", "),
        fmt::join(targets.sizes(), ", "));
  }
  const variable_list results = LinearCrossEntropyFunction::apply(widened(x).contiguous(), weight, bias, targets);
  return {results[0], results[1]};
}

}  // namespace graphfit
