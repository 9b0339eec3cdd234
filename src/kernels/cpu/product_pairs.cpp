// A block of a product by AVX-512's dot product of pairs of bfloat16, which Highway 1.0 does not reach. Both operands
// are copied into words that hold two neighbours in depth, and so may come as float32 or as bfloat16.

#include <stdexcept>

#include "core/prefetch.h"
#include "kernels/bfloat16.h"
#include "kernels/cpu/product_blocks.h"

#ifdef __x86_64__
#include <immintrin.h>

#define GRAPHFIT_PAIRS __attribute__((target("avx512f,avx512bw,avx512vl,avx512bf16")))

// NOLINTBEGIN(portability-simd-intrinsics, modernize-avoid-c-arrays): std::array drops a vector's attributes
namespace graphfit::kernels::cpu {
namespace {

constexpr int64_t lanes = 16;
constexpr int tile_rows = 6;
constexpr int tile_vectors = 4;
constexpr int64_t panel_columns = tile_vectors * lanes;
constexpr int64_t most_pairs = Blocks::most_depth / 2;
constexpr int64_t lines_per_piece = Lookahead::piece_bytes / 64;

/// The first lanes of 32, as far as there are any.
uint32_t first_lanes(int64_t count) { return count >= 32 ? ~0U : (1U << std::max<int64_t>(count, 0)) - 1; }

GRAPHFIT_PAIRS __m512 load_floats(const float* from, uint32_t mask) {
  return _mm512_maskz_loadu_ps(static_cast<__mmask16>(mask), from);
}

/// 32 bfloat16: the lanes of `mask` from each of two places, and zeros for the others.
GRAPHFIT_PAIRS __m512i load_halves(const Strided& low, const Strided& high, uint32_t mask) {
  if (!low.is_bfloat16)
    return reinterpret_cast<__m512i>(
        _mm512_cvtne2ps_pbh(load_floats(high.at(0, 0), mask >> 16U), load_floats(low.at(0, 0), mask)));
  const __m512i first = _mm512_maskz_loadu_epi16(mask & 0xFFFFU, low.data);
  return _mm512_mask_inserti64x4(first, 0xFF, first, _mm256_maskz_loadu_epi16(mask >> 16U, high.data), 1);
}

/// From [depth, count] with consecutive columns to [pairs, stride].
GRAPHFIT_PAIRS void pair_rows(const Strided from, int64_t depth, int64_t count, int32_t* to, int64_t stride) {
  const __m512i in_turn = _mm512_set_epi16(31, 15, 30, 14, 29, 13, 28, 12, 27, 11, 26, 10, 25, 9, 24, 8, 23, 7, 22, 6,
                                           21, 5, 20, 4, 19, 3, 18, 2, 17, 1, 16, 0);
  for (int64_t k = 0; k < depth; k += 2, to += stride) {
    const bool is_whole = k + 1 < depth;
    for (int64_t first = 0; first < count; first += lanes) {
      const uint32_t mask = first_lanes(std::min(count - first, lanes));
      const __m512i halves = load_halves(from.from(k, first), from.from(is_whole ? k + 1 : k, first),
                                         is_whole ? mask << 16U | mask : mask);
      _mm512_store_si512(to + first, _mm512_permutexvar_epi16(in_turn, halves));
    }
  }
}

/// From [rows, depth] with consecutive columns to [rows, most_pairs].
GRAPHFIT_PAIRS void pair_columns(const Strided from, int64_t rows, int64_t depth, int32_t* to) {
  for (int64_t row = 0; row < rows; ++row, to += most_pairs) {
    for (int64_t k = 0; k < depth; k += 2 * lanes)
      _mm512_store_si512(to + k / 2, load_halves(from.from(row, k), from.from(row, k + lanes), first_lanes(depth - k)));
  }
}

GRAPHFIT_PAIRS __m512 add_pairs(__m512 sums, __m512i left, __m512i right) {
  return _mm512_dpbf16_ps(sums, reinterpret_cast<__m512bh>(left), reinterpret_cast<__m512bh>(right));
}

/// The copy of a.
struct Pairs {
  const int32_t* data;
  int64_t row_stride;
  int64_t pair_stride;
  int64_t count;  ///< in a row
};

GRAPHFIT_PAIRS void sum_rows(const Pairs& a, int64_t rows, float* totals) {
  const __m512i ones = _mm512_set1_epi16(static_cast<int16_t>(narrow<Bfloat16>(1)));
  for (int64_t first = 0; first < rows; first += lanes) {
    const uint32_t mask = first_lanes(rows - first);
    __m512 sums = load_floats(totals + first, mask);
    for (int64_t pair = 0; pair < a.count; ++pair)
      sums = add_pairs(sums, _mm512_load_si512(a.data + pair * a.pair_stride + first), ones);
    _mm512_mask_storeu_ps(totals + first, mask, sums);
  }
}

/// The rows of `product` from `first` on against its one panel. At the edge, a tile repeats its last row.
template <int Vectors>
GRAPHFIT_PAIRS __attribute__((noinline)) void multiply_tile(const Product& product, const Pairs& a, int64_t first,
                                                            const int32_t* panel, Lookahead::Pieces pieces) {
  const int64_t count = std::min<int64_t>(tile_rows, product.rows - first);
  const uint32_t last = first_lanes(product.columns - (Vectors - 1) * lanes);
  const auto mask_of = [last](int vector) { return static_cast<__mmask16>(vector + 1 < Vectors ? ~0U : last); };
  __m512 sums[tile_rows][Vectors];
  std::array<const int32_t*, tile_rows> rows{};
  GRAPHFIT_UNROLL
  for (int row = 0; row < tile_rows; ++row)
    rows[row] = a.data + (first + std::min<int64_t>(row, count - 1)) * a.row_stride;
  GRAPHFIT_UNROLL
  for (int v = 0; v < Vectors; ++v) {
    const __m512 bias =
        product.bias == nullptr ? _mm512_setzero_ps() : load_floats(product.bias + v * lanes, mask_of(v));
    GRAPHFIT_UNROLL
    for (auto& of_row : sums) of_row[v] = bias;
  }

  const int64_t fetched = std::ssize(pieces) * lines_per_piece;
  for (int64_t pair = 0, in_a = 0, step = a.pair_stride; pair < a.count; ++pair, in_a += step, panel += panel_columns) {
    if (pair < fetched) prefetch_far(pieces[pair / lines_per_piece] + pair % lines_per_piece * 64);
    GRAPHFIT_UNROLL
    for (int row = 0; row < tile_rows; ++row) {
      const __m512i factor = _mm512_set1_epi32(rows[row][in_a]);
      GRAPHFIT_UNROLL
      for (int v = 0; v < Vectors; ++v)
        sums[row][v] = add_pairs(sums[row][v], factor, _mm512_load_si512(panel + v * lanes));
    }
  }

  const Product own = product;  // a local copy cannot alias c
  const __m512 zero = _mm512_setzero_ps();
  GRAPHFIT_UNROLL
  for (int row = 0; row < tile_rows; ++row) {
    GRAPHFIT_UNROLL
    for (int v = 0; v < Vectors; ++v) {
      if (row >= count) continue;
      const int64_t at = (first + row) * own.c_stride + v * lanes;
      float* c = static_cast<float*>(own.c) + at;
      __m512 sum = own.adds ? _mm512_add_ps(sums[row][v], load_floats(c, mask_of(v))) : sums[row][v];
      if (own.relu) sum = _mm512_maskz_mov_ps(_mm512_cmp_ps_mask(sum, zero, _CMP_NLT_UQ), sum);  // NaN stays
      if (own.gate != nullptr) {
        const __m512 gate = load_floats(static_cast<const float*>(own.gate) + at, mask_of(v));
        sum = _mm512_maskz_mov_ps(_mm512_cmp_ps_mask(gate, zero, _CMP_NLE_UQ), sum);
      }
      _mm512_mask_storeu_ps(c, mask_of(v), sum);
    }
  }
}

}  // namespace

// Intel's processors have the instruction too, but it has not been timed there, and may be no faster than float32.
bool has_fast_pairs() { return __builtin_cpu_supports("avx512bf16") != 0 && __builtin_cpu_is("amd") != 0; }

void multiply_pairs(const Product& block, Lookahead& ahead) {
  // NOLINTBEGIN(cppcoreguidelines-pro-type-member-init): what is read has been written
  alignas(64) std::array<int32_t, Blocks::most_rows * most_pairs> for_a;
  alignas(64) std::array<int32_t, most_pairs * panel_columns> panel;
  // NOLINTEND(cppcoreguidelines-pro-type-member-init)
  Pairs a{for_a.data(), most_pairs, 1, (block.depth + 1) / 2};
  if (block.a.row_stride == 1) {
    a.row_stride = 1;
    a.pair_stride = Blocks::most_rows;
    pair_rows({block.a.data, block.a.column_stride, 1, block.a.is_bfloat16}, block.depth, block.rows, for_a.data(),
              a.pair_stride);
    if (block.row_sums != nullptr) sum_rows(a, block.rows, block.row_sums);
  } else {
    pair_columns(block.a, block.rows, block.depth, for_a.data());
  }
  constexpr std::array tiles{multiply_tile<1>, multiply_tile<2>, multiply_tile<3>, multiply_tile<tile_vectors>};
  for (int64_t column = 0; column < block.columns; column += panel_columns) {
    const Product own = block.part(0, block.rows, column, std::min(panel_columns, block.columns - column));
    pair_rows(own.b, own.depth, own.columns, panel.data(), panel_columns);
    const auto multiply = tiles.at((own.columns - 1) / lanes);
    for (int64_t row = 0; row < own.rows; row += tile_rows)
      multiply(own, a, row, panel.data(), ahead.take(tile_rows * own.columns * own.depth, a.count / lines_per_piece));
  }
}

}  // namespace graphfit::kernels::cpu
// NOLINTEND(portability-simd-intrinsics, modernize-avoid-c-arrays)
#else
namespace graphfit::kernels::cpu {

bool has_fast_pairs() { return false; }
void multiply_pairs(const Product& /*block*/, Lookahead& /*ahead*/) {
  throw std::logic_error("this processor cannot multiply bfloat16");
}

}  // namespace graphfit::kernels::cpu
#endif
