// The transpose of some rows of a sparse matrix, without making it: each entry adds to the row of its column.

#include "kernels/cpu/highway_config.h"

#include <algorithm>
#include <array>

#include "core/prefetch.h"
#include "kernels/cpu/kernels.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/cpu/add_transposed.cpp"
#include <hwy/foreach_target.h>

#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace graphfit::kernels::cpu::HWY_NAMESPACE {
namespace {

/// Additions wait in a ring while their rows arrive.
class DelayedAdditions {
 public:
  explicit DelayedAdditions(int64_t width)
      : width_(width), delay_(std::clamp<int64_t>(2048 / width, 4, capacity - 1)) {}

  HWY_INLINE void add(float* to, const float* from, float weight) {
    for (int64_t c = 0; c < std::min<int64_t>(width_, 512); c += 16) prefetch_far(to + c);
    prefetch_far(to + width_ - 1);
    waiting_[added_++ % capacity] = {to, from, weight};
    finish_above(delay_);
  }

  HWY_INLINE void finish_above(int64_t count) {
    for (const int64_t width = width_; added_ - finished_ > static_cast<uint64_t>(count); ++finished_) {
      const Addition own = waiting_[finished_ % capacity];
#pragma omp simd
      for (int64_t c = 0; c < width; ++c) own.to[c] += own.weight * own.from[c];
    }
  }

 private:
  struct Addition {
    float* to;
    const float* from;
    float weight;
  };
  static constexpr int64_t capacity = 32;

  int64_t width_;
  int64_t delay_;
  std::array<Addition, capacity> waiting_{};
  uint64_t added_ = 0;
  uint64_t finished_ = 0;
};

template <class Index>
void add_entries(const Spmm& args, int64_t begin, int64_t end, int64_t first_column, int64_t end_column) {
  const TypedPattern<Index> pattern(args.pattern);
  const auto is_own = [&](int64_t column) { return column >= first_column && column < end_column; };
  auto* y = static_cast<float*>(args.y);
  DelayedAdditions additions(args.width);
  for (int64_t row = begin; row < end; ++row) {
    const float* from = static_cast<const float*>(args.x) + (row - begin) * args.width;
    const auto scale = factor<float>(args.row_scale, row);
    for (int64_t entry = pattern.start(row), last = pattern.start(row + 1); entry < last; ++entry) {
      const int64_t column = pattern.column(entry);
      if (!is_own(column)) continue;
      additions.add(y + column * args.width, from,
                    scale * factor<float>(args.weight, pattern.id(entry)) * factor<float>(args.column_scale, column));
    }
    if (row < args.diagonal_size && is_own(row))
      additions.add(y + row * args.width, from, factor<float>(args.diagonal, row));
  }
  additions.finish_above(0);
}

void add_columns(const Spmm& args, int64_t begin, int64_t end, int64_t first_column, int64_t end_column) {
  args.types.index64 ? add_entries<int64_t>(args, begin, end, first_column, end_column)
                     : add_entries<int32_t>(args, begin, end, first_column, end_column);
}

}  // namespace
}  // namespace graphfit::kernels::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace graphfit::kernels::cpu {

HWY_EXPORT(add_columns);

void add_transposed(const Spmm& args, int64_t begin, int64_t end, int64_t first_column, int64_t end_column) {
  HWY_DYNAMIC_DISPATCH(add_columns)(args, begin, end, first_column, end_column);
}

}  // namespace graphfit::kernels::cpu
#endif
