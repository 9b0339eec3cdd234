// A row is often shorter than a few vectors, so the exponentials are taken over runs of whole rows.

#include "kernels/cpu/highway_config.h"

#include <algorithm>
#include <array>
#include <cmath>

#include "kernels/cpu/cross_entropy.h"
#include "kernels/edge_formulas.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/cpu/cross_entropy.cpp"
#include <hwy/foreach_target.h>

#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace graphfit::kernels::cpu::HWY_NAMESPACE {
namespace {

constexpr int64_t run_floats = CrossEntropy::most_classes;

HWY_INLINE void exponentiate(float* values, int64_t count, float factor) {
#pragma omp simd
  for (int64_t i = 0; i < count; ++i) values[i] = factor * exp_of_negative(values[i]);
}

void measure_rows(const CrossEntropy& args, int64_t begin, int64_t end) {
  std::array<float, run_floats>
      powers;  // NOLINT(cppcoreguidelines-pro-type-member-init): what is read has been written
  const int64_t classes = args.classes;
  for (int64_t row = begin; row < end; ++row) {
    const float* x = args.outputs + row * classes;
    float largest = x[0];
#pragma omp simd reduction(max : largest)
    for (int64_t c = 0; c < classes; ++c) largest = x[c] > largest ? x[c] : largest;
    args.log_sums[2 * row] = largest;
    float* own = &powers[(row - begin) * classes];
#pragma omp simd
    for (int64_t c = 0; c < classes; ++c) own[c] = x[c] - largest;
  }
  exponentiate(powers.data(), (end - begin) * classes, 1);
  for (int64_t row = begin; row < end; ++row) {
    const float* own = &powers[(row - begin) * classes];
    float sum = 0;
#pragma omp simd reduction(+ : sum)
    for (int64_t c = 0; c < classes; ++c) sum += own[c];
    args.log_sums[2 * row + 1] = std::log(sum);
  }
}

void pass_rows_back(const CrossEntropy& args, int64_t begin, int64_t end) {
  const int64_t classes = args.classes;
  for (int64_t row = begin; row < end; ++row) {
    const float* x = args.outputs + row * classes;
    float* own = args.outputs_grad + row * classes;
    const float largest = args.log_sums[2 * row];
    const float log_sum = args.log_sums[2 * row + 1];
#pragma omp simd
    for (int64_t c = 0; c < classes; ++c) own[c] = x[c] - largest - log_sum;
  }
  exponentiate(args.outputs_grad + begin * classes, (end - begin) * classes, args.grad);
  for (int64_t row = begin; row < end; ++row) args.outputs_grad[row * classes + args.targets[row]] -= args.grad;
}

void cross_entropy(const CrossEntropy& args, int64_t begin, int64_t end) {
  for (const int64_t rows = run_floats / args.classes; begin < end; begin += rows)
    (args.outputs_grad == nullptr ? measure_rows : pass_rows_back)(args, begin, std::min(begin + rows, end));
}

}  // namespace
}  // namespace graphfit::kernels::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace graphfit::kernels::cpu {

HWY_EXPORT(cross_entropy);

void run(const CrossEntropy& args, int64_t begin, int64_t end) {
  HWY_DYNAMIC_DISPATCH(cross_entropy)(args, begin, end);
}

}  // namespace graphfit::kernels::cpu
#endif
