// The dense products of a GNN are thin: many rows, and a small weight. So a panel of b is copied to where it stays in
// the L1 cache, while a is read where it lies. Unlike oneDNN this needs no set-up and no cache for each shape, which
// packs of changing size would defeat, and unlike MKL it keeps no scratch memory outside the budget.
//
// Nothing is masked or padded. At an edge of c, a tile repeats its last row, and its last vector overlaps the one
// before it. Either way an element is computed twice, to the same bits.

#include "kernels/cpu/highway_config.h"

#include <algorithm>
#include <array>
#include <utility>

#include "core/prefetch.h"
#include "kernels/arguments.h"
#include "kernels/cpu/product_blocks.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/cpu/product.cpp"
#include <hwy/foreach_target.h>

#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace graphfit::kernels::cpu::HWY_NAMESPACE {
namespace {

namespace hn = hwy::HWY_NAMESPACE;

constexpr size_t widest = hn::MaxLanes(hn::ScalableTag<float>{});
constexpr int tile_rows = 6;
constexpr int tile_vectors = widest >= 16 || HWY_ARCH_ARM_A64 ? 4 : 2;  // 24 sums in 32 registers, or 12 in 16
constexpr int64_t depth_per_piece = 4;  // of the lookahead: about what memory delivers meanwhile

/// By squares of four, whose columns are consecutive in `from`. Returns how many rows and columns it has done.
std::pair<int64_t, int64_t> transpose_squares([[maybe_unused]] const Strided& from, [[maybe_unused]] int64_t rows,
                                              [[maybe_unused]] int64_t columns, [[maybe_unused]] float* HWY_RESTRICT to,
                                              [[maybe_unused]] int64_t to_stride) {
#if HWY_TARGET == HWY_SCALAR
  return {0, 0};
#else
  const hn::FixedTag<float, 4> tag;
  const int64_t step = from.column_stride;
  for (int64_t column = 0; column + 4 <= columns; column += 4) {
    for (int64_t row = 0; row + 4 <= rows; row += 4) {
      const float* in = from.at(0, column) + row;
      const auto a = hn::LoadU(tag, in);
      const auto b = hn::LoadU(tag, in + step);
      const auto c = hn::LoadU(tag, in + 2 * step);
      const auto d = hn::LoadU(tag, in + 3 * step);
      const auto low_ac = hn::InterleaveLower(tag, a, c);
      const auto low_bd = hn::InterleaveLower(tag, b, d);
      const auto high_ac = hn::InterleaveUpper(tag, a, c);
      const auto high_bd = hn::InterleaveUpper(tag, b, d);
      float* out = to + row * to_stride + column;
      hn::StoreU(hn::InterleaveLower(tag, low_ac, low_bd), tag, out);
      hn::StoreU(hn::InterleaveUpper(tag, low_ac, low_bd), tag, out + to_stride);
      hn::StoreU(hn::InterleaveLower(tag, high_ac, high_bd), tag, out + 2 * to_stride);
      hn::StoreU(hn::InterleaveUpper(tag, high_ac, high_bd), tag, out + 3 * to_stride);
    }
  }
  return {rows / 4 * 4, columns / 4 * 4};
#endif
}

void copy_matrix(const Strided& from, int64_t rows, int64_t columns, float* HWY_RESTRICT to, int64_t to_stride) {
  const auto [done_rows, done_columns] =
      from.row_stride == 1 ? transpose_squares(from, rows, columns, to, to_stride) : std::pair<int64_t, int64_t>();
  for (int64_t row = done_columns == columns ? done_rows : 0; row < rows; ++row) {
    for (int64_t column = row < done_rows ? done_columns : 0; column < columns; ++column)
      to[row * to_stride + column] = *from.at(row, column);
  }
}

void sum_rows(const Strided& matrix, int64_t rows, int64_t columns, float* sums) {
  const hn::ScalableTag<float> tag;
  constexpr auto lanes = static_cast<int64_t>(widest);
  for (int64_t first = 0; first < rows; first += 2 * lanes) {
    const int64_t count = std::min(2 * lanes, rows - first);
    std::array<float, 3 * lanes> room{};
    float* totals = room.data() + lanes;  // a vector that overlaps may start before it
    if (matrix.row_stride == 1 && rows >= lanes) {
      const int64_t low_row = std::min(first, rows - lanes);
      const int64_t high_row = std::min(first + lanes, rows - lanes);
      auto low = hn::Zero(tag);
      auto high = hn::Zero(tag);
      for (int64_t column = 0; column < columns; ++column) {
        low = hn::Add(low, hn::LoadU(tag, matrix.at(low_row, column)));
        high = hn::Add(high, hn::LoadU(tag, matrix.at(high_row, column)));
      }
      hn::StoreU(low, tag, totals + (low_row - first));
      hn::StoreU(high, tag, totals + (high_row - first));
    } else {
      for (int64_t column = 0; column < columns; ++column) {
        for (int64_t i = 0; i < count; ++i) totals[i] += *matrix.at(first + i, column);
      }
    }
    for (int64_t i = 0; i < count; ++i) sums[first + i] += totals[i];
  }
}

/// The rows of `product` from `first` on against its one panel, which is [depth, Vectors * lanes]. If it
/// `Fills` that, it takes the rows of b from where they lie, and the copy hides behind the arithmetic.
template <int Vectors, bool Fills = false, class Tag>
HWY_NOINLINE void multiply_tile(Tag tag, const Product& product, int64_t first,
                                std::conditional_t<Fills, float*, const float*> panel, Lookahead::Pieces pieces) {
  constexpr auto lanes = static_cast<int64_t>(hn::MaxLanes(Tag{}));
  const int64_t last = product.columns - lanes;
  const auto offset = [last](int vector) { return vector + 1 < Vectors ? vector * lanes : last; };
  const auto own_row = [first, end = product.rows](int row) { return std::min(first + row, end - 1); };
  hn::Vec<Tag> sums[tile_rows][Vectors];  // NOLINT(modernize-avoid-c-arrays): std::array drops the vector's attributes
  std::array<const float*, tile_rows> a{};
  GRAPHFIT_UNROLL
  for (int row = 0; row < tile_rows; ++row) a[row] = product.a.at(own_row(row), 0);
  GRAPHFIT_UNROLL
  for (int v = 0; v < Vectors; ++v) {
    const auto bias = product.bias == nullptr ? hn::Zero(tag) : hn::LoadU(tag, product.bias + offset(v));
    GRAPHFIT_UNROLL
    for (auto& of_row : sums) of_row[v] = bias;
  }

  const int64_t a_step = product.a.column_stride;
  int64_t in_a = 0;
  const int64_t b_step = product.b.row_stride;
  const float* in_b = product.b.at(0, 0);
  const auto add_products = [&]() HWY_ATTR __attribute__((always_inline)) {
    hn::Vec<Tag> b[Vectors];  // NOLINT(modernize-avoid-c-arrays)
    GRAPHFIT_UNROLL
    for (int v = 0; v < Vectors; ++v) {
      b[v] = hn::LoadU(tag, (Fills ? in_b : panel) + v * lanes);
      if constexpr (Fills) hn::Store(b[v], tag, panel + v * lanes);
    }
    if constexpr (Fills) in_b += b_step;
    GRAPHFIT_UNROLL
    for (int row = 0; row < tile_rows; ++row) {
      const auto factor = hn::Set(tag, a[row][in_a]);
      GRAPHFIT_UNROLL
      for (int v = 0; v < Vectors; ++v) sums[row][v] = hn::MulAdd(factor, b[v], sums[row][v]);
    }
    panel += Vectors * lanes;
    in_a += a_step;
  };
  const float* end = panel + product.depth * Vectors * lanes;
  for (const std::byte* piece : pieces) {
    GRAPHFIT_UNROLL
    for (int64_t line = 0; line < depth_per_piece; ++line) {
      prefetch_far(piece + line * Lookahead::piece_bytes / depth_per_piece);
      add_products();
    }
  }
#pragma GCC unroll 2
  while (panel < end) add_products();

  const auto for_each_sum = [&, stride = product.c_stride](const auto& change) HWY_ATTR __attribute__((always_inline)) {
    GRAPHFIT_UNROLL
    for (int row = 0; row < tile_rows; ++row) {
      GRAPHFIT_UNROLL
      for (int v = 0; v < Vectors; ++v) change(sums[row][v], own_row(row) * stride + offset(v));
    }
  };
  auto* c = static_cast<float*>(product.c);
  const auto zero = hn::Zero(tag);
  if (product.adds) for_each_sum([&](auto& sum, int64_t at) HWY_ATTR { sum = hn::Add(sum, hn::LoadU(tag, c + at)); });
  if (product.relu)  // NaN stays
    for_each_sum([&](auto& sum, int64_t /*at*/) HWY_ATTR { sum = hn::IfThenZeroElse(hn::Lt(sum, zero), sum); });
  if (const auto* gate = static_cast<const float*>(product.gate)) {
    for_each_sum([&](auto& sum, int64_t at)
                     HWY_ATTR { sum = hn::IfThenZeroElse(hn::Le(hn::LoadU(tag, gate + at), zero), sum); });
  }
  for_each_sum([&](auto& sum, int64_t at) HWY_ATTR { hn::StoreU(sum, tag, c + at); });
}

/// For at most `Vectors` of columns and a block of depth.
template <int Vectors, class Tag>
HWY_NOINLINE void multiply_panel(Tag tag, const Product& product, float* HWY_RESTRICT buffer, Lookahead& ahead) {
  constexpr auto lanes = static_cast<int64_t>(hn::MaxLanes(Tag{}));
  constexpr int64_t width = Vectors * lanes;
  if constexpr (Vectors > 1) {
    if (product.columns <= width - lanes) return multiply_panel<Vectors - 1>(tag, product, buffer, ahead);
  }
  const Strided b = product.b;
  const int64_t last = product.columns - lanes;
  const bool has_whole_rows = b.column_stride == 1 && product.columns == width;
  const bool is_panel = has_whole_rows && b.row_stride == width;
  int64_t first = 0;
  if (b.column_stride != 1) {
    copy_matrix(b, product.depth, width - lanes, buffer, width);
    copy_matrix(b.from(0, last), product.depth, lanes, buffer + width - lanes, width);
  } else if (Vectors == tile_vectors && has_whole_rows && !is_panel) {
    if constexpr (Vectors == tile_vectors) multiply_tile<Vectors, true>(tag, product, 0, buffer, {});
    first = tile_rows;
  } else if (!is_panel) {
    for (int64_t k = 0, depth = product.depth; k < depth; ++k) {
      GRAPHFIT_UNROLL
      for (int v = 0; v < Vectors; ++v)
        hn::Store(hn::LoadU(tag, b.at(k, v + 1 < Vectors ? v * lanes : last)), tag, buffer + k * width + v * lanes);
    }
  }
  for (; first < product.rows; first += tile_rows)
    multiply_tile<Vectors>(tag, product, first, is_panel ? b.at(0, 0) : buffer,
                           ahead.take(tile_rows * width * product.depth, product.depth / depth_per_piece));
}

/// For a block of depth.
template <size_t Lanes = widest>
void multiply_panels(const Product& product, float* buffer, Lookahead& ahead) {
  constexpr auto lanes = static_cast<int64_t>(Lanes);
  if constexpr (Lanes > 1) {
    if (product.columns < lanes) return multiply_panels<Lanes <= 4 ? 1 : Lanes / 2>(product, buffer, ahead);
  }
  constexpr int vectors = Lanes == widest ? tile_vectors : Lanes == 1 ? 3 : 2;
  for (int64_t first = 0, count = 0; first < product.columns; first += count) {
    const int64_t left = product.columns - first;
    // The last two panels share what is left, so that each has a whole vector, and enough sums to hide their latency.
    const int64_t half = ((left + lanes - 1) / lanes) / 2 * lanes;
    count = left <= vectors * lanes ? left : std::min(half, vectors * lanes);
    multiply_panel<vectors>(hn::CappedTag<float, Lanes>{}, product.part(0, product.rows, first, count), buffer, ahead);
  }
}

void multiply_blocks(const Product& whole, Lookahead& ahead, bool fetches_own) {
  // NOLINTNEXTLINE(cppcoreguidelines-pro-type-member-init): what is read has been written
  HWY_ALIGN std::array<float, Blocks::most_depth * std::max<int64_t>(tile_vectors * widest, 4)> buffer;
  const Blocks blocks(whole);
  for (int64_t index = 0; index < blocks.count(); ++index) {
    const Product block = blocks[index];
    if (fetches_own) blocks.look_past(index, ahead);
    multiply_panels(block, buffer.data(), ahead);
    if (block.row_sums != nullptr) sum_rows(block.a, block.rows, block.depth, block.row_sums);
  }
}

}  // namespace
}  // namespace graphfit::kernels::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace graphfit::kernels::cpu {

HWY_EXPORT(multiply_blocks);
HWY_EXPORT(copy_matrix);
HWY_EXPORT(sum_rows);

void run(const Product& product) {
  Lookahead ahead;
  (product.is_mixed() ? run_mixed : HWY_DYNAMIC_DISPATCH(multiply_blocks))(product, ahead, /*fetches_own=*/true);
}

void run(const Product& product, Lookahead& ahead) {
  (product.is_mixed() ? run_mixed : HWY_DYNAMIC_DISPATCH(multiply_blocks))(product, ahead, /*fetches_own=*/false);
}

void copy_rows(const Strided& from, int64_t rows, int64_t columns, float* to) {
  HWY_DYNAMIC_DISPATCH(copy_matrix)(from, rows, columns, to, columns);
}

void add_row_sums(const Strided& matrix, int64_t rows, int64_t columns, float* sums) {
  HWY_DYNAMIC_DISPATCH(sum_rows)(matrix, rows, columns, sums);
}

}  // namespace graphfit::kernels::cpu
#endif
