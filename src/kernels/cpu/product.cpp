// The dense products of a GNN are thin: many rows, and a small weight. So a block of b is packed once and stays in the
// L2 cache, while a is read where it lies, a few rows at a time, and c is written in order. Unlike oneDNN this needs no
// set-up and no cache for each shape, which packs of changing size would defeat, and unlike MKL it keeps no scratch
// memory outside the budget.

#include "kernels/cpu/highway_config.h"

#include <algorithm>
#include <array>
#include <utility>

#include "kernels/arguments.h"
#include "kernels/cpu/product.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/cpu/product.cpp"
#include <hwy/foreach_target.h>

#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace graphfit::kernels::cpu::HWY_NAMESPACE {
namespace {

namespace hn = hwy::HWY_NAMESPACE;

using Tag = hn::ScalableTag<float>;
constexpr auto lanes = static_cast<int64_t>(hn::MaxLanes(Tag{}));
constexpr int tile_rows = 6;
constexpr int tile_vectors = lanes >= 16 || HWY_ARCH_ARM_A64 ? 4 : 2;  // 24 sums in 32 registers, or 12 in 16
constexpr int64_t panel_columns = tile_vectors * lanes;
constexpr int64_t band_rows = int64_t{2} * tile_rows;  // that share a panel while it is in the L1 cache
constexpr int64_t block_depth = 256;
constexpr int64_t block_columns = 256;

constexpr int64_t in_whole_vectors(int64_t count) { return (count + lanes - 1) / lanes * lanes; }

/// Copies [depth, columns] as panels side by side. Each is [depth, panel_columns], and the last is padded with zeros.
void pack_panels(const Strided& b, int64_t depth, int64_t columns, float* HWY_RESTRICT out) {
  const int64_t whole = b.column_stride == 1 ? columns / panel_columns * panel_columns : 0;
  for (int64_t k = 0; k < depth; ++k) {
    for (int64_t first = 0; first < whole; first += panel_columns) {
      __builtin_prefetch(b.from(std::min(k + 4, depth - 1), first).data);
      hwy::CopyBytes<panel_columns * sizeof(float)>(b.from(k, first).data, out + first * depth + k * panel_columns);
    }
  }
  for (int64_t first = whole; first < columns; first += panel_columns) {
    const int64_t count = std::min(panel_columns, columns - first);
    const int64_t padded = in_whole_vectors(count);
    float* panel = out + first * depth;
    if (count < padded) std::fill_n(panel, depth * padded, 0.0F);
    for (int64_t j = 0; j < count; ++j) {
      const float* in = b.from(0, first + j).data;
      GRAPHFIT_UNROLL
      for (int64_t k = 0; k < depth; ++k) panel[k * padded + j] = in[k * b.row_stride];
    }
  }
}

/// Copies [rows, depth] as [depth, band_rows], and adds each row's sum to `sums` if that is given.
void pack_rows(const Strided& a, int64_t rows, int64_t depth, float* HWY_RESTRICT out, float* sums) {
  std::array<float, band_rows> own{};
  if (a.row_stride == 1 && rows == band_rows) {
    const hn::CappedTag<float, 4> tag;
    constexpr auto step = static_cast<int64_t>(hn::MaxLanes(decltype(tag){}));
    hn::Vec<decltype(tag)> totals[band_rows / step];  // NOLINT(modernize-avoid-c-arrays)
    for (auto& total : totals) total = hn::Zero(tag);
    for (int64_t k = 0; k < depth; ++k) {
      GRAPHFIT_UNROLL
      for (int64_t row = 0; row < band_rows; row += step) {
        const auto values = hn::LoadU(tag, a.data + k * a.column_stride + row);
        hn::StoreU(values, tag, out + k * band_rows + row);
        totals[row / step] = hn::Add(totals[row / step], values);
      }
    }
    for (int64_t row = 0; row < band_rows; row += step) hn::StoreU(totals[row / step], tag, &own[row]);
  } else {
    for (int64_t row = 0; row < rows; ++row) {
      float total = 0;
      for (int64_t k = 0; k < depth; ++k) total += out[k * band_rows + row] = *a.from(row, k).data;
      own[row] = total;
    }
  }
  for (int64_t row = 0; sums != nullptr && row < rows; ++row) sums[row] += own[row];
}

/// Six rows of a against one panel, for one block of the depth.
struct Tile {
  std::array<const float*, tile_rows> a;
  int64_t depth;
  const float* panel;
  const float* bias;  ///< in whole vectors
  float* c;
  int64_t c_stride;
  bool adds;
  bool relu;
  const float* gate;
};

/// `Step` is the distance from one column of a to the next.
template <int Vectors, int Step>
HWY_NOINLINE void multiply_tile(const Tile& tile) {
  const Tag tag;
  hn::Vec<Tag> sums[tile_rows][Vectors];  // NOLINT(modernize-avoid-c-arrays): std::array drops the vector's attributes
  GRAPHFIT_UNROLL
  for (int row = 0; row < tile_rows; ++row) {
    GRAPHFIT_UNROLL
    for (int v = 0; v < Vectors; ++v) {
      sums[row][v] = hn::Load(tag, tile.bias + v * lanes);
      __builtin_prefetch(tile.c + row * tile.c_stride + v * lanes, 1);
    }
  }
  const std::array<const float*, tile_rows> a = tile.a;
  const float* HWY_RESTRICT panel = tile.panel;
#pragma GCC unroll 4
  for (int64_t k = 0; k < tile.depth; ++k) {
    hn::Vec<Tag> b[Vectors];  // NOLINT(modernize-avoid-c-arrays)
    GRAPHFIT_UNROLL
    for (int v = 0; v < Vectors; ++v) b[v] = hn::Load(tag, panel + (k * Vectors + v) * lanes);
    GRAPHFIT_UNROLL
    for (int row = 0; row < tile_rows; ++row) {
      const auto factor = hn::Set(tag, a[row][k * Step]);
      GRAPHFIT_UNROLL
      for (int v = 0; v < Vectors; ++v) sums[row][v] = hn::MulAdd(factor, b[v], sums[row][v]);
    }
  }
  const Tile own = tile;  // a local copy cannot alias c
  GRAPHFIT_UNROLL
  for (int row = 0; row < tile_rows; ++row) {
    GRAPHFIT_UNROLL
    for (int v = 0; v < Vectors; ++v) {
      float* c = own.c + row * own.c_stride + v * lanes;
      auto value = sums[row][v];
      if (own.adds) value = hn::Add(value, hn::LoadU(tag, c));
      if (own.relu) value = hn::IfThenZeroElse(hn::Lt(value, hn::Zero(tag)), value);  // NaN stays
      if (own.gate != nullptr)
        value = hn::IfThenZeroElse(hn::Le(hn::LoadU(tag, own.gate + (c - own.c)), hn::Zero(tag)), value);
      hn::StoreU(value, tag, c);
    }
  }
}

/// At an edge of c, the tile goes through buffers.
template <int Step, int Vectors>
HWY_NOINLINE void multiply_edge_tile(Tile tile, int64_t rows, int64_t columns) {
  constexpr int64_t width = Vectors * lanes;
  using Buffer = std::array<float, tile_rows * width>;
  HWY_ALIGN Buffer buffer{};
  HWY_ALIGN Buffer gate{};
  float* c = std::exchange(tile.c, buffer.data());
  const int64_t stride = std::exchange(tile.c_stride, width);
  for (int64_t row = 0; row < rows; ++row) {
    if (tile.adds) std::copy_n(c + row * stride, columns, &buffer[row * width]);
    if (tile.gate != nullptr) std::copy_n(tile.gate + row * stride, columns, &gate[row * width]);
  }
  if (tile.gate != nullptr) tile.gate = gate.data();
  multiply_tile<Vectors, Step>(tile);
  for (int64_t row = 0; row < rows; ++row) std::copy_n(&buffer[row * width], columns, c + row * stride);
}

template <int Step, int Vectors = tile_vectors>
HWY_INLINE void multiply_any_tile(const Tile& tile, int64_t rows, int64_t columns) {
  if constexpr (Vectors > 1) {
    if (columns <= (Vectors - 1) * lanes) return multiply_any_tile<Step, Vectors - 1>(tile, rows, columns);
  }
  if (rows == tile_rows && columns == Vectors * lanes) return multiply_tile<Vectors, Step>(tile);
  multiply_edge_tile<Step, Vectors>(tile, rows, columns);
}

/// A product of at most one block in depth and in columns.
template <bool PacksRows>
void multiply_block(const Product& product) {
  constexpr int step = PacksRows ? band_rows : 1;
  // NOLINTBEGIN(cppcoreguidelines-pro-type-member-init): what is read has been written
  HWY_ALIGN std::array<float, block_depth * block_columns> panels;
  HWY_ALIGN std::array<float, PacksRows ? block_depth * step : 1> packed_rows;
  // NOLINTEND(cppcoreguidelines-pro-type-member-init)
  HWY_ALIGN std::array<float, block_columns> bias{};
  pack_panels(product.b, product.depth, product.columns, panels.data());
  if (product.bias != nullptr) std::copy_n(product.bias, product.columns, bias.begin());

  constexpr int64_t line_floats = 16;
  const int64_t lines = PacksRows ? product.depth : band_rows * ((product.depth + line_floats - 1) / line_floats);
  const int64_t lines_per_panel = lines / ((product.columns + panel_columns - 1) / panel_columns) + 1;
  Tile tile{{}, product.depth, nullptr, nullptr, nullptr, product.c_stride, product.adds, product.relu, nullptr};
  for (int64_t band = 0; band < product.rows; band += band_rows) {
    const int64_t end = std::min(band + band_rows, product.rows);
    const bool has_next = end + band_rows <= product.rows;
    const Strided next = product.a.from(has_next ? end : band, 0);
    int64_t line = has_next ? 0 : lines;
    if constexpr (PacksRows)
      pack_rows(product.a.from(band, 0), end - band, product.depth, packed_rows.data(),
                product.row_sums == nullptr ? nullptr : product.row_sums + band);
    for (int64_t column = 0; column < product.columns; column += panel_columns) {
      tile.panel = &panels[column * product.depth];
      tile.bias = &bias[column];
      // The next band comes from memory, a share of it with each panel.
      for (const int64_t last = std::min(line + lines_per_panel, lines); line < last; ++line)
        __builtin_prefetch(PacksRows ? next.from(band_rows - 1, line).data
                                     : next.from(line % band_rows, line / band_rows * line_floats).data,
                           0, 2);
      for (int64_t first = band; first < end; first += tile_rows) {
        const int64_t rows = std::min<int64_t>(tile_rows, end - first);
        for (int row = 0; row < tile_rows; ++row) {
          const int64_t own = std::min<int64_t>(row, rows - 1);
          tile.a[row] = PacksRows ? &packed_rows[first - band + own] : product.a.from(first + own, 0).data;
        }
        tile.c = product.c + first * product.c_stride + column;
        if (product.gate != nullptr) tile.gate = product.gate + (tile.c - product.c);
        multiply_any_tile<step>(tile, rows, std::min(panel_columns, product.columns - column));
      }
    }
  }
}

void multiply_blocks(const Product& whole) {
  for (int64_t column = 0; column < whole.columns; column += block_columns) {
    for (int64_t k = 0; k < whole.depth; k += block_depth) {
      Product block = whole.part(0, whole.rows, column, std::min(block_columns, whole.columns - column));
      block.a = block.a.from(0, k);
      block.b = block.b.from(k, 0);
      block.depth = std::min(block_depth, whole.depth - k);
      block.relu = whole.relu && k + block_depth >= whole.depth;
      block.adds = whole.adds || k > 0;
      if (k > 0) block.bias = nullptr;
      if (k + block_depth < whole.depth) block.gate = nullptr;
      block.a.column_stride == 1 && block.row_sums == nullptr ? multiply_block<false>(block)
                                                              : multiply_block<true>(block);
    }
  }
}

}  // namespace
}  // namespace graphfit::kernels::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace graphfit::kernels::cpu {

HWY_EXPORT(multiply_blocks);

void run(const Product& product) { HWY_DYNAMIC_DISPATCH(multiply_blocks)(product); }

}  // namespace graphfit::kernels::cpu
#endif
