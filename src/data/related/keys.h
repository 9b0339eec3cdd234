#pragma once

#include <functional>

#include "graphfit/core/tensor.h"

namespace graphfit {

/// A text for each row of a table, end to end. No budget counts them, and many lie in a file.
struct Keys {
  Tensor bytes{};  ///< uint8
  Tensor ends{};   ///< int64 [rows]; undefined where rows go by their number

  /// `text_at` is called twice for each row.
  static Keys of(int64_t rows, const std::function<std::string_view(int64_t)>& text_at);

  bool are_given() const { return ends.defined(); }
  int64_t size() const { return are_given() ? ends.numel() : 0; }
  std::string_view operator[](int64_t row) const;
  /// The key, or else the number.
  std::string name(int64_t row) const { return are_given() ? std::string((*this)[row]) : std::to_string(row); }
};

/// The same for 13 and 13.0, as pandas writes a column with blanks.
std::string_view plain_key(std::string_view cell);

}  // namespace graphfit
