// SpMM is bound by the latency of reading neighbours' rows. So one output row is summed at a time in registers and
// stored once, and the rows of edges further on are prefetched, across row boundaries.
//
// No load is masked. A width that is not a multiple of the vector size ends in a vector that overlaps the one before
// it and computes the shared lanes twice, to the same bits; a width below the vector size takes narrower vectors.

#include "kernels/cpu/highway_config.h"

#include <algorithm>
#include <cmath>
#include <type_traits>

#include "core/prefetch.h"
#include "kernels/bfloat16.h"
#include "kernels/cpu/kernels.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/cpu/spmm.cpp"
#include <hwy/foreach_target.h>

#include <hwy/cache_control.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace graphfit::kernels::cpu::HWY_NAMESPACE {
namespace {

namespace hn = hwy::HWY_NAMESPACE;

constexpr int64_t cache_line_bytes = 64;
/// Cache lines requested ahead of their use: enough to cover memory latency, few enough to stay in L1.
constexpr int64_t lines_in_flight = 128;
/// An output this large would only push the input out of the cache, so it bypasses the cache.
constexpr int64_t streaming_bytes = int64_t{8} << 20U;

/// An input this small stays in the cache. With narrow rows the time then goes to finding them, and not to their sum.
constexpr int64_t cached_bytes = int64_t{512} << 10U;
/// Above this, its rows mostly come from memory.
constexpr int64_t far_bytes = int64_t{4} << 20U;

/// The columns [first, first + Vectors * lanes) of the rows [begin, end), cut off at the width.
struct Tile {
  int64_t begin;
  int64_t end;
  int64_t first;
  void* y;  ///< row `begin`
  bool stream;
};

template <class Tag, class Stored>
HWY_INLINE hn::Vec<Tag> load_features(Tag tag, const Stored* from) {
  if constexpr (std::is_same_v<Stored, Bfloat16>) {
    const auto halves = hn::LoadU(hn::Rebind<uint16_t, Tag>{}, reinterpret_cast<const uint16_t*>(from));
    return hn::BitCast(tag, hn::ShiftLeft<16>(hn::PromoteTo(hn::RebindToUnsigned<Tag>{}, halves)));
  } else {
    return hn::LoadU(tag, from);
  }
}

/// Rounds as `narrow` does. With `streams`, a vector that is wide enough bypasses the cache.
template <class Tag, class Stored>
HWY_INLINE void store_features(hn::Vec<Tag> value, Tag tag, Stored* to, bool streams) {
  if constexpr (std::is_same_v<Stored, Bfloat16>) {
    const hn::RebindToUnsigned<Tag> words;
    const hn::Rebind<uint16_t, Tag> halves;
    const auto bits = hn::BitCast(words, hn::IfThenElse(hn::Eq(value, value), value, hn::Set(tag, NAN)));
    const auto odd = hn::And(hn::ShiftRight<16>(bits), hn::Set(words, 1));
    const auto carry = hn::Add(odd, hn::Set(words, 0x7FFF));
    const auto rounded = hn::BitCast(hn::RebindToSigned<Tag>{}, hn::ShiftRight<16>(hn::Add(bits, carry)));
    store_features(hn::DemoteTo(halves, rounded), halves, reinterpret_cast<uint16_t*>(to), streams);
  } else {
    if constexpr (hn::MaxLanes(Tag{}) * sizeof(Stored) >= 16) {
      if (streams) return hn::Stream(value, tag, to);
    }
    hn::StoreU(value, tag, to);
  }
}

/// `Plain` is the commonest product, which has column indices and no weights, and so needs no test for either.
template <int Vectors, bool Plain, class Stored, class Index, class Tag>
HWY_NOINLINE void sum_tile(Tag tag, const Spmm& shared, const Tile& tile) {
  using Real = hn::TFromD<Tag>;
  constexpr auto lanes = static_cast<int64_t>(hn::MaxLanes(Tag{}));
  constexpr int64_t per_line = cache_line_bytes / sizeof(Stored);
  constexpr int64_t lines = (Vectors * lanes + per_line - 1) / per_line;
  constexpr int64_t ahead = std::clamp<int64_t>(lines_in_flight / lines, 4, 64);

  const Spmm args = shared;  // a local copy cannot alias the output, so its fields stay in registers
  const TypedPattern<Index> pattern(args.pattern);
  const int64_t width = args.width;
  const Stored* x = static_cast<const Stored*>(args.x) + tile.first;
  const int64_t last = std::min((Vectors - 1) * lanes, width - tile.first - lanes);
  const auto offset = [last](int vector) { return vector + 1 < Vectors ? vector * lanes : last; };
  const bool straddles_lines = width % per_line != 0;
  const int64_t last_entry = args.pattern.entries - 1;
  const auto* columns = static_cast<const Index*>(args.pattern.columns);
  const auto column_of = [&](int64_t entry) -> int64_t { return Plain ? columns[entry] : pattern.column(entry); };
  const int64_t input_bytes = args.pattern.column_count * width * static_cast<int64_t>(sizeof(Stored));
  const bool is_near = Vectors <= 4 && std::is_same_v<Real, float> && columns != nullptr && input_bytes <= cached_bytes;
  const bool is_far = input_bytes > far_bytes;
  const auto* weights = static_cast<const Real*>(args.weight);
  const auto* scales = static_cast<const Real*>(args.column_scale);
  const auto* ids = static_cast<const Index*>(args.pattern.ids);

  int64_t entry = pattern.start(tile.begin);
  for (int64_t row = tile.begin; row < tile.end; ++row) {
    hn::Vec<Tag> sums[Vectors];  // NOLINT(modernize-avoid-c-arrays): std::array drops the vector's attributes
#pragma GCC unroll 16
    for (int v = 0; v < Vectors; ++v) sums[v] = hn::Zero(tag);

    const int64_t row_end = pattern.start(row + 1);
    const auto add_near = [&](const auto& weight_of) HWY_ATTR __attribute__((always_inline)) {
      for (; entry < row_end; ++entry) {
        const Stored* source = x + columns[entry] * width;
        const auto weight = hn::Set(tag, weight_of());
#pragma GCC unroll 16
        for (int v = 0; v < Vectors; ++v) sums[v] = hn::MulAdd(weight, load_features(tag, source + offset(v)), sums[v]);
      }
    };
    if (is_near && Plain) {
      add_near([] { return Real{1}; });
    } else if (is_near && weights == nullptr && scales != nullptr) {
      add_near([&] { return scales[columns[entry]]; });
    } else if (is_near && weights != nullptr && scales == nullptr) {
      ids == nullptr ? add_near([&] { return weights[entry]; }) : add_near([&] { return weights[ids[entry]]; });
    }
    for (; entry < row_end; ++entry) {
      const Stored* later = x + column_of(std::min(entry + ahead, last_entry)) * width;
      const auto fetch_with = [&](const auto& fetch) HWY_ATTR __attribute__((always_inline)) {
#pragma GCC unroll 16
        for (int64_t line = 0; line < lines; ++line) fetch(later + line * per_line);
        if (HWY_UNLIKELY(straddles_lines)) fetch(later + last + lanes - 1);
      };
      is_far ? fetch_with([](const void* line) { prefetch_far(line); })
             : fetch_with([](const void* line) { __builtin_prefetch(line); });

      const int64_t column = column_of(entry);
      const Stored* source = x + column * width;
      if constexpr (!Plain) {
        const auto weight =
            hn::Set(tag, factor<Real>(args.weight, pattern.id(entry)) * factor<Real>(args.column_scale, column));
#pragma GCC unroll 16
        for (int v = 0; v < Vectors; ++v) sums[v] = hn::MulAdd(weight, load_features(tag, source + offset(v)), sums[v]);
      } else {
#pragma GCC unroll 16
        for (int v = 0; v < Vectors; ++v) sums[v] = hn::Add(sums[v], load_features(tag, source + offset(v)));
      }
    }

    const auto scale = hn::Set(tag, factor<Real>(args.row_scale, row));
    Stored* y = static_cast<Stored*>(tile.y) + (row - tile.begin) * width + tile.first;
#pragma GCC unroll 16
    for (int v = 0; v < Vectors; ++v) {
      auto value = hn::Mul(sums[v], scale);
      if (row < args.diagonal_size) {
        value = hn::MulAdd(hn::Set(tag, factor<Real>(args.diagonal, row)),
                           load_features(tag, x + row * width + offset(v)), value);
      }
      store_features(value, tag, y + offset(v), tile.stream);
    }
  }
}

/// Covers as many of the remaining columns as fit in registers, and returns how many that was.
template <int Vectors, class Stored, class Index, class Tag>
int64_t sum_widest_tile(Tag tag, const Spmm& args, const Tile& tile) {
  constexpr auto lanes = static_cast<int64_t>(hn::MaxLanes(Tag{}));
  if constexpr (Vectors > 1) {
    if (args.width - tile.first <= (Vectors - 1) * lanes) {
      return sum_widest_tile<std::min(Vectors - 1, 8), Stored, Index>(tag, args, tile);
    }
  }
  if (args.weight == nullptr && args.column_scale == nullptr && args.pattern.columns != nullptr) {
    sum_tile<Vectors, true, Stored, Index>(tag, args, tile);
  } else {
    sum_tile<Vectors, false, Stored, Index>(tag, args, tile);
  }
  return Vectors * lanes;
}

template <class Stored, class Index, size_t Lanes>
void sum_rows(const Spmm& args, int64_t begin, int64_t end, void* cached) {
  using Real = RealOf<Stored>;
  if constexpr (Lanes > 1) {
    if (args.width < static_cast<int64_t>(Lanes)) return sum_rows<Stored, Index, Lanes / 2>(args, begin, end, cached);
  }
  constexpr bool full = Lanes == hn::MaxLanes(hn::ScalableTag<Real>{});
  constexpr int in_registers = Lanes * sizeof(Real) >= 64 ? 16 : 8;  // AVX-512 has 32 registers, the others 16
  constexpr int vectors = full ? in_registers : 2;

  const int64_t row_bytes = args.width * static_cast<int64_t>(sizeof(Stored));
  Stored* y = cached != nullptr ? static_cast<Stored*>(cached) : static_cast<Stored*>(args.y) + begin * args.width;
  const bool stream = cached == nullptr && args.pattern.rows * row_bytes >= streaming_bytes &&
                      row_bytes % cache_line_bytes == 0 && reinterpret_cast<uintptr_t>(args.y) % cache_line_bytes == 0;
  // Wide rows take several tiles. A block of rows gets all of them before the next, while its indices are cached.
  const int64_t block = args.width <= static_cast<int64_t>(vectors * Lanes) ? end - begin : 256;
  for (int64_t row = begin; row < end; row += block) {
    for (Tile tile{row, std::min(row + block, end), 0, y + (row - begin) * args.width, stream};
         tile.first < args.width;) {
      tile.first += sum_widest_tile<vectors, Stored, Index>(hn::CappedTag<Real, Lanes>{}, args, tile);
    }
  }
  if (stream) hwy::FlushStream();
}

void spmm(const Spmm& args, int64_t begin, int64_t end, void* cached) {
  visit_stored(args.types, [&]<class Stored, class Index>(Stored, Index) {
    sum_rows<Stored, Index, hn::MaxLanes(hn::ScalableTag<RealOf<Stored>>{})>(args, begin, end, cached);
  });
}

}  // namespace
}  // namespace graphfit::kernels::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace graphfit::kernels::cpu {

HWY_EXPORT(spmm);

void run(const Spmm& args, int64_t begin, int64_t end) { run(args, begin, end, nullptr); }
void run(const Spmm& args, int64_t begin, int64_t end, void* rows) {
  HWY_DYNAMIC_DISPATCH(spmm)(args, begin, end, rows);
}

}  // namespace graphfit::kernels::cpu
#endif
