#pragma once

#include <cstdint>

#include "kernels/cpu/lookahead.h"

namespace graphfit::kernels::cpu {

/// float32 elements at `data[row * row_stride + column * column_stride]`.
struct Strided {
  const float* data = nullptr;
  int64_t row_stride = 0;
  int64_t column_stride = 0;

  Strided from(int64_t row, int64_t column) const {
    return {data + row * row_stride + column * column_stride, row_stride, column_stride};
  }
};

/// c = a b + bias, or c += that; then optionally max(c, 0). GPUs leave this to cuBLAS.
struct Product {
  Strided a;                    ///< [rows, depth]
  Strided b;                    ///< [depth, columns]
  const float* bias = nullptr;  ///< [columns]
  float* c = nullptr;           ///< [rows, columns], with consecutive columns
  int64_t c_stride = 0;
  int64_t rows = 0;
  int64_t columns = 0;
  int64_t depth = 0;  ///< above 0
  bool adds = false;
  bool relu = false;
  const float* gate = nullptr;  ///< laid out like c, which becomes 0 wherever this is not positive
  float* row_sums = nullptr;    ///< [rows] The sums of a's rows are added to it.

  /// For matrices of consecutive rows.
  static Product of_rows(const float* a, const float* b, float* c, int64_t rows, int64_t depth, int64_t columns) {
    return {{a, depth, 1}, {b, columns, 1}, nullptr, c, columns, rows, columns, depth};
  }

  /// Adds what follows from `grad` [rows, out] and `input` [rows, in] to the gradients of a weight [out, in] and its
  /// bias.
  static Product weight_gradient(const float* grad, const float* input, float* of_weight, float* of_bias, int64_t rows,
                                 int64_t in, int64_t out) {
    return {{grad, 1, out}, {input, in, 1}, nullptr, of_weight, in, out, in, rows, true, false, nullptr, of_bias};
  }

  /// The same product for a rectangle of c. An element has the same bits in any rectangle.
  Product part(int64_t row, int64_t row_count, int64_t column, int64_t column_count) const {
    Product own = *this;
    own.a = a.from(row, 0);
    own.b = b.from(0, column);
    own.bias = bias == nullptr ? nullptr : bias + column;
    own.c = c + row * c_stride + column;
    own.gate = gate == nullptr ? nullptr : gate + row * c_stride + column;
    own.row_sums = row_sums == nullptr || column > 0 ? nullptr : row_sums + row;
    own.rows = row_count;
    own.columns = column_count;
    return own;
  }
};

/// On the calling thread, with 60 KiB of its stack and no other memory. It fetches its own operands ahead.
void run(const Product& product);
/// The same for operands that are in the cache, so that it can fetch what comes next.
void run(const Product& product, Lookahead& ahead);

/// Copies [rows, columns] into consecutive rows. A product is quickest with such a b.
void copy_rows(const Strided& from, int64_t rows, int64_t columns, float* to);

/// Adds the sum of each row of [rows, columns] to `sums`.
void add_row_sums(const Strided& matrix, int64_t rows, int64_t columns, float* sums);

}  // namespace graphfit::kernels::cpu
