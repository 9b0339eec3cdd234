// One dot product for each entry: the gradient of SpMM with respect to its edge weights.

#include "kernels/cpu/highway_config.h"

#include "kernels/cpu/kernels.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/cpu/entry_dots.cpp"
#include <hwy/foreach_target.h>

#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace graphfit::kernels::cpu::HWY_NAMESPACE {
namespace {

namespace hn = hwy::HWY_NAMESPACE;

template <class Real>
Real dot(const Real* left, const Real* right, int64_t width) {
  const hn::ScalableTag<Real> tag;
  const auto lanes = static_cast<int64_t>(hn::Lanes(tag));
  auto sums = hn::Zero(tag);
  int64_t c = 0;
  for (; c + lanes <= width; c += lanes) sums = hn::MulAdd(hn::LoadU(tag, left + c), hn::LoadU(tag, right + c), sums);
  Real sum = hn::GetLane(hn::SumOfLanes(tag, sums));
  for (; c < width; ++c) sum += left[c] * right[c];
  return sum;
}

template <class Real, class Index>
void dot_rows(const EntryDots& args, int64_t begin, int64_t end) {
  const TypedPattern<Index> pattern(args.pattern);
  for (int64_t row = begin; row < end; ++row) {
    const Real* left = static_cast<const Real*>(args.left) + row * args.width;
    for (int64_t entry = pattern.start(row); entry < pattern.start(row + 1); ++entry) {
      const int64_t column = pattern.column(entry);
      static_cast<Real*>(args.dots)[pattern.id(entry)] =
          factor<Real>(args.row_scale, row) * factor<Real>(args.column_scale, column) *
          dot(left, static_cast<const Real*>(args.right) + column * args.width, args.width);
    }
  }
}

void entry_dots(const EntryDots& args, int64_t begin, int64_t end) {
  visit_types(args.types, [&]<class Real, class Index>(Real, Index) { dot_rows<Real, Index>(args, begin, end); });
}

}  // namespace
}  // namespace graphfit::kernels::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace graphfit::kernels::cpu {

HWY_EXPORT(entry_dots);

void run(const EntryDots& args, int64_t begin, int64_t end) { HWY_DYNAMIC_DISPATCH(entry_dots)(args, begin, end); }

}  // namespace graphfit::kernels::cpu
#endif
