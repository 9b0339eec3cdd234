// A row is read from memory once; the loops after the first find it in L1. The compiler vectorises them for each
// target.

#include "kernels/cpu/highway_config.h"

#include <algorithm>
#include <cmath>
#include <vector>

#include "kernels/bfloat16.h"
#include "kernels/cpu/kernels.h"
#include "kernels/epilogue_formulas.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/cpu/epilogue.cpp"
#include <hwy/foreach_target.h>

#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace graphfit::kernels::cpu::HWY_NAMESPACE {
namespace {

/// Without `Drops`, no mask is hashed.
template <class Stored, bool Drops>
class RowPass {
  using Real = RealOf<Stored>;

 public:
  HWY_INLINE RowPass(const Epilogue& args, int64_t row)
      : row_(args, row),
        width_(static_cast<int32_t>(args.width)),
        x_(static_cast<const Stored*>(args.x) + row * args.width),
        grad_(args.grad == nullptr ? nullptr : static_cast<const Stored*>(args.grad) + row * args.width),
        offset_(static_cast<const Real*>(args.offset)),
        scale_(static_cast<const Real*>(args.scale)),
        shift_(static_cast<const Real*>(args.shift)) {}

  HWY_INLINE void measure(Real eps, Real* statistics) {
    Real sum = 0;
#pragma omp simd reduction(+ : sum)
    for (int32_t c = 0; c < width_; ++c) sum += normalized(c);
    row_.mean = statistics[0] = sum / static_cast<Real>(width_);
    Real squares = 0;
#pragma omp simd reduction(+ : squares)
    for (int32_t c = 0; c < width_; ++c) squares += normalized(c) * normalized(c);
    row_.inverse_deviation = statistics[1] = 1 / std::sqrt(squares / static_cast<Real>(width_) + eps);
  }

  HWY_INLINE void forward(Stored* y) const {
#pragma omp simd
    for (int32_t c = 0; c < width_; ++c) y[c] = narrow<Stored>(z(c) * row_.template gate<Drops>(z(c), c));
  }

  HWY_INLINE void add_moments(const Stored* origin, Real* first, Real* second) const {
#pragma omp simd
    for (int32_t c = 0; c < width_; ++c) {
      const Real value = widen(x_[c]) - widen(origin[c]);
      first[c] += value;
      second[c] += value * value;
    }
  }

  HWY_INLINE void add_gradient_sums(Real* first, Real* second) const {
#pragma omp simd
    for (int32_t c = 0; c < width_; ++c) {
      const Real grad = z_grad(c);
      const Real along = grad * normalized(c);
      first[c] += grad;
      second[c] += along;
    }
  }

  HWY_INLINE void gradient_through_columns(const Real* corrections, Stored* x_grad) const {
#pragma omp simd
    for (int32_t c = 0; c < width_; ++c)
      x_grad[c] = narrow<Stored>(scale_[c] * (z_grad(c) - corrections[c] - normalized(c) * corrections[width_ + c]));
  }

  HWY_INLINE void gradient_through_row(Stored* x_grad) const {
    constexpr bool is_exact = std::is_same_v<Stored, Real>;  // otherwise it is computed again, and not rounded twice
    Real sum = 0;
    Real along = 0;
#pragma omp simd reduction(+ : sum, along)
    for (int32_t c = 0; c < width_; ++c) {
      const Real value = z_grad(c) * scale_[c];
      if constexpr (is_exact) x_grad[c] = value;
      sum += value;
      along += value * normalized(c);
    }
    sum /= static_cast<Real>(width_);
    along /= static_cast<Real>(width_);
#pragma omp simd
    for (int32_t c = 0; c < width_; ++c) {
      const Real value = is_exact ? widen(x_grad[c]) : z_grad(c) * scale_[c];
      x_grad[c] = narrow<Stored>(row_.inverse_deviation * (value - sum - normalized(c) * along));
    }
  }

 private:
  HWY_INLINE Real normalized(int32_t c) const { return row_.normalized(widen(x_[c]), offset_[c]); }
  HWY_INLINE Real z(int32_t c) const { return normalized(c) * scale_[c] + shift_[c]; }
  HWY_INLINE Real z_grad(int32_t c) const { return widen(grad_[c]) * row_.template gate<Drops>(z(c), c); }

  EpilogueRow<Real> row_;
  int32_t width_;
  const Stored* x_;
  const Stored* grad_;
  const Real* offset_;
  const Real* scale_;
  const Real* shift_;
};

template <class Stored, bool Drops>
void epilogue_tasks(const Epilogue& shared, int64_t begin, int64_t end) {
  using Real = RealOf<Stored>;
  Epilogue args = shared;                       // a local copy cannot alias the output, so its fields stay in registers
  std::vector<Real> constants(3 * args.width);  // a row of ones and two of zeros, for what is not given
  std::fill_n(constants.begin(), args.width, 1);
  if (args.scale == nullptr) args.scale = constants.data();
  for (const void** zeros : {&args.offset, &args.shift, &args.corrections}) {
    if (*zeros == nullptr) *zeros = constants.data() + args.width;
  }
  for (int64_t task = begin; task < end; ++task) {
    if (args.sums_columns()) {
      Real* y = static_cast<Real*>(args.y) + 2 * task * args.width;
      std::fill_n(y, 2 * args.width, Real{0});
      const Stored* origin = static_cast<const Stored*>(args.x) + task * Epilogue::chunk_rows * args.width;
      for (int64_t row = task * Epilogue::chunk_rows; row < std::min((task + 1) * Epilogue::chunk_rows, args.rows);
           ++row) {
        const RowPass<Stored, Drops> pass(args, row);
        args.pass == EpiloguePass::moments ? pass.add_moments(origin, y, y + args.width)
                                           : pass.add_gradient_sums(y, y + args.width);
      }
      continue;
    }
    Stored* y = static_cast<Stored*>(args.y) + task * args.width;
    RowPass<Stored, Drops> pass(args, task);
    if (args.pass == EpiloguePass::forward) {
      if (args.row_statistics != nullptr)
        pass.measure(static_cast<Real>(args.eps), static_cast<Real*>(args.row_statistics) + 2 * task);
      pass.forward(y);
    } else if (args.row_statistics != nullptr) {
      pass.gradient_through_row(y);
    } else {
      pass.gradient_through_columns(static_cast<const Real*>(args.corrections), y);
    }
  }
}

template <class Stored>
void float_tasks(const Epilogue& args, int64_t begin, int64_t end) {
  args.threshold > 0 ? epilogue_tasks<Stored, true>(args, begin, end) : epilogue_tasks<Stored, false>(args, begin, end);
}

void epilogue(const Epilogue& args, int64_t begin, int64_t end) {
  if (args.types.float64) return epilogue_tasks<double, true>(args, begin, end);
  args.types.bfloat16 ? float_tasks<Bfloat16>(args, begin, end) : float_tasks<float>(args, begin, end);
}

}  // namespace
}  // namespace graphfit::kernels::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace graphfit::kernels::cpu {

HWY_EXPORT(epilogue);

void run(const Epilogue& args, int64_t begin, int64_t end) { HWY_DYNAMIC_DISPATCH(epilogue)(args, begin, end); }

}  // namespace graphfit::kernels::cpu
#endif
