#include "graphfit/ops/dropout.h"

#include "core/fail.h"
#include "ops/device_switch.h"
#include "ops/dropout_mask.h"
#include "ops/saved_value.h"

namespace graphfit {
namespace {

/// Dropout multiplies by a constant mask, so its gradient is the same dropout.
struct DropoutFunction : torch::autograd::Function<DropoutFunction> {
  static Tensor forward(AutogradContext* context, const Tensor& x, const Mask& mask) {
    const Tensor dense_x = x.contiguous();
    Tensor y = at::empty_like(dense_x);
    kernels::Dropout args = mask.arguments(x);
    args.x = dense_x.const_data_ptr();
    args.y = y.data_ptr();
    run_kernel(args, y);
    save_value(context, mask);
    return y;
  }

  static variable_list backward(AutogradContext* context, const variable_list& grads) {
    return {DropoutFunction::apply(grads[0], saved_value<Mask>(context)), Tensor()};
  }
};

}  // namespace

kernels::Dropout Mask::arguments(const Tensor& like) const {
  return {.types = {.float64 = like.scalar_type() == at::kDouble},
          .row_keys = row_keys.const_data_ptr<int64_t>(),
          .key = key.bits(),
          .threshold = threshold(),
          .scale = kept_scale(),
          .rows = like.size(0),
          .width = row_width(like)};
}

RandomKey required_key(const char* op, double rate, std::optional<RandomKey> key) {
  if (rate != 0 && !key) fail("{}: dropout needs a key that changes with the step, such as context.key(*this).", op);
  return key.value_or(RandomKey(0));
}

Mask checked_mask(const char* op, const Tensor& x, double rate, const Tensor& row_keys, RandomKey key) {
  if (std::isnan(rate) || rate < 0 || rate >= 1)
    fail("{}: the rate must be at least 0 and below 1, but got {}.", op, rate);
  if (!row_keys.defined() || row_keys.dim() != 1 || row_keys.scalar_type() != at::kLong) {
    fail("{}: row_keys must be an int64 vector, such as graph.keys(Level::node).", op);
  }
  check_stored(op, x, row_keys.numel(), "key", row_keys.device());
  if (row_width(x) > std::numeric_limits<int32_t>::max()) fail("{}: a row may have at most 2^31 - 1 elements.", op);
  return {rate, row_keys.contiguous(), key};
}

Tensor dropout(const Tensor& x, double rate, const Tensor& row_keys, RandomKey key) {
  if (any_bfloat16(x)) return dropout(widened(x), rate, row_keys, key);
  const Mask mask = checked_mask("dropout", x, rate, row_keys, key);
  return rate == 0 ? x : DropoutFunction::apply(x, mask);
}

}  // namespace graphfit
