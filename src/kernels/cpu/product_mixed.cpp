// A mixed product, a block at a time. A rectangle of c waits in float32 until its last block of depth, so it is rounded
// once. Where the processor cannot multiply bfloat16, a block is widened in the cache for the kernel of float32.

#include "kernels/cpu/highway_config.h"

#include "kernels/bfloat16.h"
#include "kernels/cpu/product_blocks.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/cpu/product_mixed.cpp"
#include <hwy/foreach_target.h>

#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace graphfit::kernels::cpu::HWY_NAMESPACE {
namespace {

constexpr int64_t fewer_rows = 108;
constexpr int64_t lesser_depth = 64;

template <int64_t Size>
struct alignas(64) Floats {  // NOLINT(cppcoreguidelines-pro-type-member-init): what is read has been written
  std::array<float, Size> values;
};

/// `from` in float32, which is a copy in `room` unless it is that already.
Strided widened(const Strided& from, int64_t rows, int64_t columns, float* HWY_RESTRICT room) {
  if (!from.is_bfloat16) return from;
  if (from.column_stride != 1) {
    widened({from.data, from.column_stride, 1, true}, columns, rows, room);
    return {room, 1, rows};
  }
  for (int64_t row = 0; row < rows; ++row) {
    const auto* own = from.at<Bfloat16>(row, 0);
#pragma omp simd
    for (int64_t column = 0; column < columns; ++column) room[row * columns + column] = widen(own[column]);
  }
  return {room, columns, 1};
}

void round_into_c(const Product& block, const float* HWY_RESTRICT sums) {
  for (int64_t row = 0, columns = block.columns; row < block.rows; ++row, sums += columns) {
    Bfloat16* c = static_cast<Bfloat16*>(block.c) + row * block.c_stride;
    if (block.gate == nullptr) {
#pragma omp simd
      for (int64_t column = 0; column < columns; ++column) c[column] = narrow<Bfloat16>(sums[column]);
      continue;
    }
    const auto* gate = block.like_c(block.gate).at<Bfloat16>(row, 0);
#pragma omp simd
    for (int64_t column = 0; column < columns; ++column) {
      const float sum = sums[column];
      c[column] = narrow<Bfloat16>(widen(gate[column]) <= 0 ? 0 : sum);
    }
  }
}

HWY_NOINLINE void multiply_widened(Product block, Lookahead& ahead) {
  Floats<Blocks::most_rows * lesser_depth> for_a;
  Floats<lesser_depth * Blocks::most_columns> for_b;
  static_assert(fewer_rows * Blocks::most_depth <= Blocks::most_rows * lesser_depth);
  block.a = widened(block.a, block.rows, block.depth, for_a.values.data());
  block.b = widened(block.b, block.depth, block.columns, for_b.values.data());
  block.rounds = false;
  run(block, ahead);
}

/// Not where a test has asked for an older target.
bool uses_pairs() { return HWY_ARCH_X86 && HWY_TARGET <= HWY_AVX3 && has_fast_pairs(); }

void multiply_mixed(const Product& whole, Lookahead& ahead, bool fetches_own) {
  const bool has_pairs = uses_pairs();
  const bool is_shallow = !has_pairs && (whole.b.is_bfloat16 || whole.a.column_stride != 1);
  const Blocks blocks(whole, whole.gives_bfloat16 || !(has_pairs || is_shallow) ? fewer_rows : Blocks::most_rows,
                      is_shallow ? lesser_depth : Blocks::most_depth);
  Floats<fewer_rows * Blocks::most_columns> sums;
  for (int64_t index = 0; index < blocks.count(); ++index) {
    if (fetches_own) blocks.look_past(index, ahead);
    const Product given = blocks[index];
    Product block = given;
    if (given.gives_bfloat16) {
      if (given.adds && blocks.opens(index))
        widened(given.like_c(given.c), given.rows, given.columns, sums.values.data());
      block.c = sums.values.data();
      block.c_stride = block.columns;
      block.gate = nullptr;
      block.gives_bfloat16 = false;
    }
    has_pairs ? multiply_pairs(block, ahead) : multiply_widened(block, ahead);
    if (given.gives_bfloat16 && blocks.closes(index)) round_into_c(given, sums.values.data());
  }
}

}  // namespace
}  // namespace graphfit::kernels::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace graphfit::kernels::cpu {

HWY_EXPORT(uses_pairs);
HWY_EXPORT(multiply_mixed);

bool multiplies_bfloat16() { return HWY_DYNAMIC_DISPATCH(uses_pairs)(); }

void run_mixed(const Product& whole, Lookahead& ahead, bool fetches_own) {
  HWY_DYNAMIC_DISPATCH(multiply_mixed)(whole, ahead, fetches_own);
}

}  // namespace graphfit::kernels::cpu
#endif
