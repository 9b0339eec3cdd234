#include "graphfit/ops/dropout.h"

#include "core/fail.h"
#include "ops/device_switch.h"
#include "ops/saved_value.h"

namespace graphfit {
namespace {

struct Mask {
  double rate;
  Tensor row_keys;
  RandomKey key;
};

/// Dropout multiplies by a constant mask, so its gradient is the same dropout.
struct DropoutFunction : torch::autograd::Function<DropoutFunction> {
  static Tensor forward(AutogradContext* context, const Tensor& x, const Mask& mask) {
    const Tensor dense_x = x.contiguous();
    Tensor y = at::empty_like(dense_x);
    run_kernel(kernels::Dropout{.types = {.float64 = x.scalar_type() == at::kDouble},
                                .row_keys = mask.row_keys.const_data_ptr<int64_t>(),
                                .key = mask.key.bits(),
                                .threshold = static_cast<uint32_t>(mask.rate * 0x1p32),
                                .scale = 1 / (1 - mask.rate),
                                .x = dense_x.const_data_ptr(),
                                .y = y.data_ptr(),
                                .rows = x.size(0),
                                .width = row_width(x)},
               y);
    save_value(context, mask);
    return y;
  }

  static variable_list backward(AutogradContext* context, const variable_list& grads) {
    return {DropoutFunction::apply(grads[0], saved_value<Mask>(context)), Tensor()};
  }
};

}  // namespace

Tensor dropout(const Tensor& x, double rate, const Tensor& row_keys, RandomKey key) {
  if (std::isnan(rate) || rate < 0 || rate >= 1)
    fail("dropout: the rate must be at least 0 and below 1, but got {}.", rate);
  if (!row_keys.defined() || row_keys.dim() != 1 || row_keys.scalar_type() != at::kLong) {
    fail("dropout: row_keys must be an int64 vector, such as graph.keys(Level::node).");
  }
  check_features("dropout", x, row_keys.numel(), "key", row_keys.device());
  if (row_width(x) > std::numeric_limits<int32_t>::max()) fail("dropout: a row may have at most 2^31 - 1 elements.");
  return rate == 0 ? x : DropoutFunction::apply(x, Mask{rate, row_keys.contiguous(), key});
}

}  // namespace graphfit
