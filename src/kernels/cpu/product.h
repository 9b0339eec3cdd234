#pragma once

#include <cstdint>

#include "kernels/cpu/lookahead.h"

namespace graphfit::kernels::cpu {

/// Elements at `row * row_stride + column * column_stride`.
struct Strided {
  const void* data = nullptr;
  int64_t row_stride = 0;
  int64_t column_stride = 0;
  bool is_bfloat16 = false;  ///< otherwise float32

  int64_t bytes(int64_t elements) const { return elements * (is_bfloat16 ? 2 : 4); }
  template <class Stored = float>
  const Stored* at(int64_t row, int64_t column) const {
    return static_cast<const Stored*>(data) + row * row_stride + column * column_stride;
  }
  Strided from(int64_t row, int64_t column) const {
    return {static_cast<const std::byte*>(data) + bytes(row * row_stride + column * column_stride), row_stride,
            column_stride, is_bfloat16};
  }
};

/// c = a b + bias, or c += that; then optionally max(c, 0). GPUs leave this to cuBLAS.
///
/// It is mixed if it rounds or has anything in bfloat16, and its sums are float32 even then. A mixed one needs
/// consecutive columns in b, and consecutive columns or rows in a; for `row_sums`, rows.
struct Product {
  Strided a;                    ///< [rows, depth]
  Strided b;                    ///< [depth, columns]
  const float* bias = nullptr;  ///< [columns]
  void* c = nullptr;            ///< [rows, columns], with consecutive columns
  int64_t c_stride = 0;
  int64_t rows = 0;
  int64_t columns = 0;
  int64_t depth = 0;  ///< above 0
  bool adds = false;
  bool relu = false;
  const void* gate = nullptr;   ///< laid out like c, which becomes 0 wherever this is not positive
  float* row_sums = nullptr;    ///< [rows] The sums of a's rows are added to it.
  bool rounds = false;          ///< float32 operands to bfloat16, if the processor `multiplies_bfloat16`
  bool gives_bfloat16 = false;  ///< in c, and so in the gate

  bool is_mixed() const { return rounds || gives_bfloat16 || a.is_bfloat16 || b.is_bfloat16; }
  Strided like_c(const void* data) const { return {data, c_stride, 1, gives_bfloat16}; }

  /// For matrices of consecutive rows.
  static Product of_rows(const float* a, const float* b, float* c, int64_t rows, int64_t depth, int64_t columns,
                         bool rounds) {
    return {.a = {a, depth, 1},
            .b = {b, columns, 1},
            .c = c,
            .c_stride = columns,
            .rows = rows,
            .columns = columns,
            .depth = depth,
            .rounds = rounds};
  }

  /// Adds what follows from `grad` [rows, out] and `input` [rows, in] to the gradients of a weight [out, in] and its
  /// bias.
  static Product weight_gradient(const float* grad, const float* input, float* of_weight, float* of_bias, int64_t rows,
                                 int64_t in, int64_t out, bool rounds) {
    return {{grad, 1, out}, {input, in, 1}, nullptr, of_weight, in,      out,   in,
            rows,           true,           false,   nullptr,   of_bias, rounds};
  }

  /// The same product for a rectangle of c. An element has the same bits in any rectangle.
  Product part(int64_t row, int64_t row_count, int64_t column, int64_t column_count) const {
    Product own = *this;
    own.a = a.from(row, 0);
    own.b = b.from(0, column);
    own.bias = bias == nullptr ? nullptr : bias + column;
    own.c = static_cast<std::byte*>(c) + like_c(c).bytes(row * c_stride + column);
    own.gate = gate == nullptr ? nullptr : like_c(gate).from(row, column).data;
    own.row_sums = row_sums == nullptr || column > 0 ? nullptr : row_sums + row;
    own.rows = row_count;
    own.columns = column_count;
    return own;
  }
};

/// Whether this processor has instructions that multiply bfloat16 faster than float32.
bool multiplies_bfloat16();

/// On the calling thread, with 60 KiB of its stack, or 300 if it is mixed, and no other memory. It fetches its own
/// operands ahead.
void run(const Product& product);
/// The same for operands that are in the cache, so that it can fetch what comes next.
void run(const Product& product, Lookahead& ahead);

/// Copies float32 [rows, columns] into consecutive rows. A product is quickest with such a b.
void copy_rows(const Strided& from, int64_t rows, int64_t columns, float* to);

/// Adds the sum of each row of float32 [rows, columns] to `sums`.
void add_row_sums(const Strided& matrix, int64_t rows, int64_t columns, float* sums);

}  // namespace graphfit::kernels::cpu
