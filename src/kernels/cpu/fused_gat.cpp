// A row's edges go in short runs: their scores are gathered into a buffer, so that the exponentials fill whole vectors
// however few the heads, and then the far rows are summed while later ones are prefetched.

#include "kernels/cpu/highway_config.h"

#include <algorithm>
#include <array>
#include <bit>

#include "core/prefetch.h"
#include "kernels/cpu/fused_gat.h"
#include "kernels/edge_formulas.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/cpu/fused_gat.cpp"
#include <hwy/foreach_target.h>

#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace graphfit::kernels::cpu::HWY_NAMESPACE {
namespace {

namespace hn = hwy::HWY_NAMESPACE;

constexpr int64_t run_scores = 256;
constexpr int64_t edges_ahead = 12;

/// `Lanes` divides a head's channels. `Heads` is their number where it is a usual one, and otherwise 0.
template <class Index, size_t Lanes, int64_t Heads>
class GatRows {
 public:
  explicit GatRows(const FusedGat& args) : args_(args), pattern_(args.pattern), channels_(args.width / args.heads) {}

  void forward(int64_t row) {
    float* own = statistics_of(row);
    float* y = args_.y + row * args_.width;
    PerHead largest;
    PerHead sums;
    for (int64_t h = 0; h < heads(); ++h) {
      own[h] = args_.target[row * heads() + h];
      largest[h] = SoftmaxState<float>().largest;
      sums[h] = 0;
    }
    const auto score = [&](int64_t entry, int64_t h)
                           HWY_ATTR { return leaky(own[h] + args_.source[pattern_.column(entry) * heads() + h]); };
    for (int64_t entry = pattern_.start(row), end = pattern_.start(row + 1); entry < end; ++entry) {
      for (int64_t h = 0; h < heads(); ++h) largest[h] = std::max(largest[h], score(entry, h));
    }
    std::fill_n(y, args_.width, 0.0F);
    for_each_weight(
        row, [&](int64_t entry, int64_t h) HWY_ATTR { return score(entry, h) - largest[h]; },
        [&](int64_t entry, const float* powers) HWY_ATTR {
          prefetch(entry, args_.value, args_.source, heads());
          const float* value = args_.value + pattern_.column(entry) * args_.width;
          for (int64_t h = 0; h < heads(); ++h) {
            sums[h] += powers[h];
            for (int64_t c = h * channels_; c < (h + 1) * channels_; c += Lanes)
              store(hn::MulAdd(hn::Set(tag_, powers[h]), load(value + c), load(y + c)), y + c);
          }
        });
    for (int64_t h = 0; h < heads(); ++h) {
      own[heads() + h] = largest[h];
      const float inverse = own[2 * heads() + h] = SoftmaxState<float>{0, sums[h]}.inverse_sum();
      for (int64_t c = h * channels_; c < (h + 1) * channels_; c += Lanes)
        store(hn::Mul(load(y + c), hn::Set(tag_, inverse)), y + c);
    }
  }

  void align(int64_t row) {
    for (int64_t h = 0, c = row * args_.width; h < heads(); ++h) {
      auto dot = hn::Zero(tag_);
      for (const int64_t end = c + channels_; c < end; c += Lanes)
        dot = hn::MulAdd(load(args_.y + c), load(args_.y_grad + c), dot);
      statistics_of(row)[3 * heads() + h] = hn::GetLane(hn::SumOfLanes(tag_, dot));
    }
  }

  void backward(int64_t row) {
    const float* own = args_.source + row * heads();
    const float* value = args_.value + row * args_.width;
    float* value_grad = args_.value_grad + row * args_.width;
    PerHead own_grad;
    std::fill_n(own_grad.begin(), heads(), 0.0F);
    std::fill_n(value_grad, args_.width, 0.0F);
    for_each_weight(
        row,
        [&](int64_t entry, int64_t h) HWY_ATTR {
          const float* far = statistics_of(pattern_.column(entry));
          return leaky(far[h] + own[h]) - far[heads() + h];
        },
        [&](int64_t entry, const float* powers) HWY_ATTR {
          const int64_t later = prefetch(entry, args_.y_grad, args_.statistics, FusedGat::statistics_parts * heads());
          prefetch_far(args_.score_grad + pattern_.id(later) * heads());
          const float* far = statistics_of(pattern_.column(entry));
          const float* y_grad = args_.y_grad + pattern_.column(entry) * args_.width;
          for (int64_t h = 0; h < heads(); ++h) {
            const float weight = powers[h] * far[2 * heads() + h];
            auto dot = hn::Zero(tag_);
            for (int64_t c = h * channels_; c < (h + 1) * channels_; c += Lanes) {
              const auto grad = load(y_grad + c);
              dot = hn::MulAdd(grad, load(value + c), dot);
              store(hn::MulAdd(hn::Set(tag_, weight), grad, load(value_grad + c)), value_grad + c);
            }
            const float grad =
                weight * (hn::GetLane(hn::SumOfLanes(tag_, dot)) - far[3 * heads() + h]) * leak(far[h] + own[h]);
            own_grad[h] += args_.score_grad[pattern_.id(entry) * heads() + h] = grad;
          }
        });
    std::copy_n(own_grad.begin(), heads(), args_.source_grad + row * heads());
  }

 private:
  using Tag = hn::CappedTag<float, Lanes>;
  using PerHead = std::array<float, Heads == 0 ? FusedGat::most_heads : Heads>;

  HWY_INLINE int64_t heads() const { return Heads == 0 ? args_.heads : Heads; }
  HWY_INLINE hn::Vec<Tag> load(const float* from) const { return hn::LoadU(tag_, from); }
  HWY_INLINE void store(hn::Vec<Tag> values, float* to) const { hn::StoreU(values, tag_, to); }
  /// By a mask, since a branch on the sign of a score is a coin toss, and g++ 12 vectorises a table of two wrongly.
  HWY_INLINE float leak(float sum) const {
    const uint32_t rises = 0U - static_cast<uint32_t>(sum > 0);
    return std::bit_cast<float>((std::bit_cast<uint32_t>(1.0F) & rises) |
                                (std::bit_cast<uint32_t>(args_.slope) & ~rises));
  }
  HWY_INLINE float leaky(float sum) const { return sum * leak(sum); }
  HWY_INLINE float* statistics_of(int64_t target) const {
    return args_.statistics + target * FusedGat::statistics_parts * heads();
  }

  /// Asks for a later edge's row of `wide`, and a yet later one's of `narrow`. Returns the first of the two.
  HWY_INLINE int64_t prefetch(int64_t entry, const float* wide, const float* narrow, int64_t narrow_width) const {
    const int64_t last = args_.pattern.entries - 1;
    const int64_t later = std::min(entry + edges_ahead, last);
    const float* row = wide + pattern_.column(later) * args_.width;
    for (int64_t c = 0; c < args_.width; c += 16) prefetch_far(row + c);
    prefetch_far(row + args_.width - 1);
    prefetch_far(narrow + pattern_.column(std::min(entry + 4 * edges_ahead, last)) * narrow_width);
    return later;
  }

  /// Calls `use(entry, e^exponent(entry, h) for each head)`.
  template <class Exponent, class Use>
  HWY_INLINE void for_each_weight(int64_t row, const Exponent& exponent, const Use& use) {
    const int64_t end = pattern_.start(row + 1);
    for (int64_t first = pattern_.start(row); first < end; first += run_scores / heads()) {
      const int64_t count = std::min(run_scores / heads(), end - first);
      for (int64_t i = 0; i < count; ++i) {
        for (int64_t h = 0; h < heads(); ++h) powers_[i * heads() + h] = exponent(first + i, h);
      }
      for (int64_t start = 0; start < count * heads(); start += 16) {
#pragma omp simd
        for (int64_t i = 0; i < 16; ++i) powers_[start + i] = exp_of_negative(std::min(powers_[start + i], 0.0F));
      }
      for (int64_t i = 0; i < count; ++i) use(first + i, &powers_[i * heads()]);
    }
  }

  const FusedGat args_;
  const TypedPattern<Index> pattern_;
  const int64_t channels_;

  const Tag tag_{};
  std::array<float, run_scores> powers_{};
};

template <class Index, size_t Lanes, int64_t Heads>
void gat_rows(const FusedGat& args, int64_t begin, int64_t end) {
  GatRows<Index, Lanes, Heads> rows(args);
  for (int64_t row = begin; row < end; ++row) {
    if (args.pass == FusedGat::Pass::forward) {
      rows.forward(row);
    } else if (args.pass == FusedGat::Pass::alignment) {
      rows.align(row);
    } else {
      rows.backward(row);
    }
  }
}

template <size_t Lanes>
void gat_in_widest_vectors(const FusedGat& args, int64_t begin, int64_t end) {
  if constexpr (Lanes > 1) {
    if (args.width / args.heads % Lanes != 0)
      return gat_in_widest_vectors<Lanes <= 4 ? 1 : Lanes / 2>(args, begin, end);
  }
  if (args.types.index64) return gat_rows<int64_t, Lanes, 0>(args, begin, end);
  if constexpr (Lanes >= 8) {
    if (args.heads == 1) return gat_rows<int32_t, Lanes, 1>(args, begin, end);
    if (args.heads == 4) return gat_rows<int32_t, Lanes, 4>(args, begin, end);
  }
  gat_rows<int32_t, Lanes, 0>(args, begin, end);
}

void fused_gat(const FusedGat& args, int64_t begin, int64_t end) {
  gat_in_widest_vectors<hn::MaxLanes(hn::ScalableTag<float>{})>(args, begin, end);
}

}  // namespace
}  // namespace graphfit::kernels::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace graphfit::kernels::cpu {

HWY_EXPORT(fused_gat);

void run(const FusedGat& args, int64_t begin, int64_t end) { HWY_DYNAMIC_DISPATCH(fused_gat)(args, begin, end); }

}  // namespace graphfit::kernels::cpu
#endif
