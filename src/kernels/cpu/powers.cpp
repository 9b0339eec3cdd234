#include "kernels/cpu/highway_config.h"

#include <cmath>

#include "kernels/cpu/powers.h"
#include "kernels/edge_formulas.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/cpu/powers.cpp"
#include <hwy/foreach_target.h>

#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace graphfit::kernels::cpu::HWY_NAMESPACE {
namespace {

void sum_powers(const float* values, int64_t count, float& log_sum) {
  float largest = log_sum;
#pragma omp simd reduction(max : largest)
  for (int64_t i = 0; i < count; ++i) largest = values[i] > largest ? values[i] : largest;
  float sum = 0;
#pragma omp simd reduction(+ : sum)
  for (int64_t i = 0; i < count; ++i) sum += exp_of_negative(values[i] - largest);
  log_sum = largest + std::log(sum + std::exp(log_sum - largest));
}

void scale_powers(float* values, int64_t count, float log_sum, float factor) {
  // Smaller shares would make subnormal numbers, on which a product is a hundred times slower.
  constexpr float least = -50;
  for (int64_t i = 0; i < count; ++i) {
    const float power = values[i] - log_sum;
    values[i] = power < least ? 0 : factor * exp_of_negative(power);
  }
}

}  // namespace
}  // namespace graphfit::kernels::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace graphfit::kernels::cpu {

HWY_EXPORT(sum_powers);
HWY_EXPORT(scale_powers);

void add_powers(const float* values, int64_t count, float& log_sum) {
  HWY_DYNAMIC_DISPATCH(sum_powers)(values, count, log_sum);
}

void to_shares(float* values, int64_t count, float log_sum, float factor) {
  HWY_DYNAMIC_DISPATCH(scale_powers)(values, count, log_sum, factor);
}

}  // namespace graphfit::kernels::cpu
#endif
