#pragma once

#include <cstring>
#include <span>

#include "core/threads.h"
#include "graphfit/core/tensor.h"

namespace graphfit {

// Between scattered rows of a table on the CPU and consecutive copies of them. Those of a large table miss every cache,
// so they are asked for well ahead.

template <class Copy>
void for_each_scattered_row(const Tensor& table, std::span<const int64_t> rows, const Tensor& copies,
                            const Copy& copy) {
  constexpr int64_t ahead = 12;
  const auto bytes = static_cast<int64_t>(table.size(1) * table.element_size());
  auto* all = static_cast<std::byte*>(table.data_ptr());
  auto* own = static_cast<std::byte*>(copies.data_ptr());
  share_range(std::ssize(rows), 256, [&](int64_t i, int64_t end) {
    for (; i < end; ++i) {
      for (int64_t at = 0; i + ahead < end && rows[i + ahead] >= 0 && at < bytes; at += 64)
        __builtin_prefetch(all + rows[i + ahead] * bytes + at);
      copy(rows[i] < 0 ? nullptr : all + rows[i] * bytes, own + i * bytes, bytes);
    }
  });
}

/// The row -1 is zeros.
inline void copy_rows_out(const Tensor& table, std::span<const int64_t> rows, const Tensor& copies) {
  for_each_scattered_row(table, rows, copies, [](const std::byte* row, std::byte* copy, int64_t bytes) {
    row == nullptr ? std::memset(copy, 0, bytes) : std::memcpy(copy, row, bytes);
  });
}

/// The rows must be distinct.
inline void copy_rows_back(const Tensor& table, std::span<const int64_t> rows, const Tensor& copies) {
  for_each_scattered_row(table, rows, copies, [](std::byte* row, const std::byte* copy, int64_t bytes) {
    if (row != nullptr) std::memcpy(row, copy, bytes);
  });
}

}  // namespace graphfit
