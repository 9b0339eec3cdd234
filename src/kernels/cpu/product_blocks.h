#pragma once

#include "kernels/cpu/product.h"

namespace graphfit::kernels::cpu {

/// The blocks of a product, in the order of their columns, rows and depth.
class Blocks {
 public:
  static constexpr int64_t most_rows = 288;
  static constexpr int64_t most_depth = 128;
  static constexpr int64_t most_columns = 256;

  /// As many rows as are given here stay one block, and more are cut into blocks of two thirds of that.
  explicit Blocks(const Product& whole, int64_t rows = most_rows, int64_t depth = most_depth)
      : whole_(whole),
        rows_(whole.rows <= rows ? std::max<int64_t>(whole.rows, 1) : rows * 2 / 3),
        depth_(depth),
        down_((whole.rows + rows_ - 1) / rows_),
        deep_((whole.depth + depth - 1) / depth) {}

  int64_t count() const { return (whole_.columns + most_columns - 1) / most_columns * down_ * deep_; }
  /// Whether it is the first or the last of those with the same rectangle of c.
  bool opens(int64_t index) const { return index % deep_ == 0; }
  bool closes(int64_t index) const { return opens(index + 1); }

  Product operator[](int64_t index) const {
    const int64_t column = index / deep_ / down_ * most_columns;
    const int64_t row = index / deep_ % down_ * rows_;
    const int64_t k = index % deep_ * depth_;
    Product block =
        whole_.part(row, std::min(rows_, whole_.rows - row), column, std::min(most_columns, whole_.columns - column));
    block.a = block.a.from(0, k);
    block.b = block.b.from(k, 0);
    block.depth = std::min(depth_, whole_.depth - k);
    block.adds = whole_.adds || k > 0;
    if (k > 0) block.bias = nullptr;
    if (!closes(index)) block.relu = false, block.gate = nullptr;
    return block;
  }

  /// Sets `ahead` to what should be fetched while that block is multiplied.
  void look_past(int64_t index, Lookahead& ahead) const {
    ahead.clear();
    if (index + 1 < count()) fetch_operands(index + 1, ahead);
    const Product block = (*this)[index];
    ahead.pace(block.rows * block.columns * block.depth);
  }

 private:
  static void fetch(const Strided& matrix, int64_t rows, int64_t columns, Lookahead& ahead) {
    if (matrix.column_stride != 1 && matrix.row_stride == 1)
      return fetch({matrix.data, matrix.column_stride, 1, matrix.is_bfloat16}, columns, rows, ahead);
    if (matrix.column_stride != 1 || matrix.data == nullptr) return;
    if (matrix.row_stride == columns) return ahead.add_bytes(matrix.data, matrix.bytes(rows * columns));
    for (int64_t row = 0; row < rows; ++row) ahead.add_bytes(matrix.from(row, 0).data, matrix.bytes(columns));
  }

  void fetch_operands(int64_t index, Lookahead& ahead) const {
    constexpr int64_t most_cached = int64_t{1} << 17;
    const Product block = (*this)[index];
    fetch(block.a, block.rows, block.depth, ahead);
    if (index / deep_ % down_ == 0 || whole_.depth * block.columns > most_cached)
      fetch(block.b, block.depth, block.columns, ahead);
    // Each block of depth brings its share of the next rectangle of c.
    const int64_t following = ((index - 1) / deep_ + 2) * deep_ - 1;
    if (following >= count()) return;
    const Product next = (*this)[following];
    const int64_t first = next.rows * ((index - 1) % deep_) / deep_;
    const Product share = next.part(first, next.rows * ((index - 1) % deep_ + 1) / deep_ - first, 0, next.columns);
    for (const void* rows : {static_cast<const void*>(share.c), share.gate})
      fetch(share.like_c(rows), share.rows, share.columns, ahead);
  }

  const Product& whole_;
  int64_t rows_;
  int64_t depth_;
  int64_t down_;
  int64_t deep_;
};

/// `run` for a product that is mixed.
void run_mixed(const Product& whole, Lookahead& ahead, bool fetches_own);

bool has_fast_pairs();
/// One block of a mixed product, with c in float32, on a processor that `has_fast_pairs`.
void multiply_pairs(const Product& block, Lookahead& ahead);

}  // namespace graphfit::kernels::cpu
