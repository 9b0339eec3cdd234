// Max and min over a row's entries. Backward walks the transpose and asks of each entry whether it won, so that every
// gradient has one writer. The inner loops are branch-free, and the compiler vectorises them for each target.

#include "kernels/cpu/highway_config.h"

#include <algorithm>

#include "kernels/cpu/kernels.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/cpu/extreme.cpp"
#include <hwy/foreach_target.h>

#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace graphfit::kernels::cpu::HWY_NAMESPACE {
namespace {

template <class Real, class Index, bool Smallest>
void extreme_rows(const Extreme& args, int64_t begin, int64_t end) {
  const TypedPattern<Index> pattern(args.pattern);
  const int64_t width = args.width;
  for (int64_t row = begin; row < end; ++row) {
    Real* HWY_RESTRICT best = static_cast<Real*>(args.y) + row * width;
    Index* HWY_RESTRICT winner = static_cast<Index*>(args.winner) + row * width;
    const int64_t first = pattern.start(row);
    const int64_t row_end = pattern.start(row + 1);
    if (first == row_end) {
      std::fill_n(best, width, Real{0});
      std::fill_n(winner, width, Index{-1});
      continue;
    }
    std::copy_n(static_cast<const Real*>(args.x) + pattern.column(first) * width, width, best);
    std::fill_n(winner, width, static_cast<Index>(pattern.id(first)));
    for (int64_t entry = first + 1; entry < row_end; ++entry) {
      const Real* HWY_RESTRICT x = static_cast<const Real*>(args.x) + pattern.column(entry) * width;
      const auto id = static_cast<Index>(pattern.id(entry));
      for (int64_t c = 0; c < width; ++c) {
        const Real value = x[c];
        const Real held = best[c];
        const Index holder = winner[c];
        const bool wins = beats(value, held, Smallest);
        best[c] = wins ? value : held;
        winner[c] = wins ? id : holder;
      }
    }
  }
}

template <class Real, class Index>
void gradient_rows(const ExtremeGradient& args, int64_t begin, int64_t end) {
  const TypedPattern<Index> pattern(args.transposed);
  const int64_t width = args.width;
  for (int64_t row = begin; row < end; ++row) {
    Real* HWY_RESTRICT sum = static_cast<Real*>(args.x_grad) + row * width;
    std::fill_n(sum, width, Real{0});
    for (int64_t entry = pattern.start(row); entry < pattern.start(row + 1); ++entry) {
      const Real* HWY_RESTRICT grad = static_cast<const Real*>(args.y_grad) + pattern.column(entry) * width;
      const Index* HWY_RESTRICT winner = static_cast<const Index*>(args.winner) + pattern.column(entry) * width;
      const auto id = static_cast<Index>(pattern.id(entry));
      for (int64_t c = 0; c < width; ++c) {
        const Real value = grad[c];
        sum[c] += winner[c] == id ? value : Real{0};
      }
    }
  }
}

void extreme(const Extreme& args, int64_t begin, int64_t end) {
  visit_types(args.types, [&]<class Real, class Index>(Real, Index) {
    args.smallest ? extreme_rows<Real, Index, true>(args, begin, end)
                  : extreme_rows<Real, Index, false>(args, begin, end);
  });
}

void extreme_gradient(const ExtremeGradient& args, int64_t begin, int64_t end) {
  visit_types(args.types, [&]<class Real, class Index>(Real, Index) { gradient_rows<Real, Index>(args, begin, end); });
}

}  // namespace
}  // namespace graphfit::kernels::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace graphfit::kernels::cpu {

HWY_EXPORT(extreme);
HWY_EXPORT(extreme_gradient);

void run(const Extreme& args, int64_t begin, int64_t end) { HWY_DYNAMIC_DISPATCH(extreme)(args, begin, end); }

void run(const ExtremeGradient& args, int64_t begin, int64_t end) {
  HWY_DYNAMIC_DISPATCH(extreme_gradient)(args, begin, end);
}

}  // namespace graphfit::kernels::cpu
#endif
