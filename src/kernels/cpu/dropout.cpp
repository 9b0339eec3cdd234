// The mask is hashed from counters, so the loop carries no state and the compiler vectorises it for each target.

#include "kernels/cpu/highway_config.h"

#include "kernels/cpu/kernels.h"
#include "kernels/dropout_bits.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/cpu/dropout.cpp"
#include <hwy/foreach_target.h>

#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace graphfit::kernels::cpu::HWY_NAMESPACE {
namespace {

template <class Real>
void drop_rows(const Dropout& args, int64_t begin, int64_t end) {
  const auto scale = static_cast<Real>(args.scale);
  const uint32_t threshold = args.threshold;
  const auto width = static_cast<int32_t>(args.width);
  for (int64_t row = begin; row < end; ++row) {
    const uint64_t seed = dropout_row_seed(args.key, args.row_keys[row]);
    const Real* HWY_RESTRICT x = static_cast<const Real*>(args.x) + row * width;
    Real* HWY_RESTRICT y = static_cast<Real*>(args.y) + row * width;
    for (int32_t c = 0; c < width; ++c) y[c] = x[c] * (dropout_bits(seed, c) >= threshold ? scale : Real{0});
  }
}

void dropout(const Dropout& args, int64_t begin, int64_t end) {
  args.types.float64 ? drop_rows<double>(args, begin, end) : drop_rows<float>(args, begin, end);
}

void rectify_rows(const Dropout& args, uint8_t* HWY_RESTRICT passes) {
  const auto scale = static_cast<float>(args.scale);
  const uint32_t threshold = args.threshold;
  const auto width = static_cast<int32_t>(args.width);
  for (int64_t row = 0; row < args.rows; ++row, passes += width) {
    const uint64_t seed = dropout_row_seed(args.key, args.row_keys[row]);
    const float* x = static_cast<const float*>(args.x) + row * width;
    float* y = static_cast<float*>(args.y) + row * width;
#pragma omp simd
    for (int32_t c = 0; c < width; ++c) {
      const int32_t is_kept = dropout_bits(seed, c) >= threshold ? 1 : 0;
      const int32_t is_passed = x[c] > 0 ? is_kept : 0;
      passes[c] = static_cast<uint8_t>(is_passed);
      y[c] = x[c] * (static_cast<float>(is_passed) * scale);
    }
  }
}

void scale_rows(const Dropout& args, const uint8_t* HWY_RESTRICT passes) {
  const auto scale = static_cast<float>(args.scale);
  const auto* x = static_cast<const float*>(args.x);
  auto* y = static_cast<float*>(args.y);
  const int64_t count = args.rows * args.width;
#pragma omp simd
  for (int64_t i = 0; i < count; ++i) y[i] = x[i] * (static_cast<float>(passes[i]) * scale);
}

}  // namespace
}  // namespace graphfit::kernels::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace graphfit::kernels::cpu {

HWY_EXPORT(dropout);
HWY_EXPORT(rectify_rows);
HWY_EXPORT(scale_rows);

void rectify_and_drop(const Dropout& args, uint8_t* passes) { HWY_DYNAMIC_DISPATCH(rectify_rows)(args, passes); }
void scale_passed(const Dropout& args, const uint8_t* passes) { HWY_DYNAMIC_DISPATCH(scale_rows)(args, passes); }

void run(const Dropout& args, int64_t begin, int64_t end) { HWY_DYNAMIC_DISPATCH(dropout)(args, begin, end); }

}  // namespace graphfit::kernels::cpu
#endif
