#pragma once

#include <cstdint>

namespace graphfit::kernels::cpu {

/// Folds `count` numbers into log(sum of exp), which is -inf before the first.
void add_powers(const float* values, int64_t count, float& log_sum);
/// values = factor * exp(values - log_sum), for a `log_sum` that is at least as large as any of them.
void to_shares(float* values, int64_t count, float log_sum, float factor);

}  // namespace graphfit::kernels::cpu
