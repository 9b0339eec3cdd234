#pragma once

#include <mutex>
#include <optional>
#include <span>
#include <string_view>

#include "core/long_vector.h"

namespace graphfit {

/// A column from a format that stores types, such as Parquet. Its numbers are spelt only if someone asks for the text.
class StoredColumn {
 public:
  /// `plain` is text whose type is inferred as in a CSV file. A column of `blanks` takes the kind of what follows.
  enum class Kind { blanks, integers, reals, lists, plain, strings, categories, times };
  static constexpr int64_t blank_integer = INT64_MIN;

  Kind kind() const { return kind_; }
  /// False if it already has rows of another kind. Integers and reals together are reals.
  bool become(Kind kind);
  int64_t rows() const;

  void add_blank();
  void add_integer(int64_t value) { integers_.push_back(value); }
  void add_real(double value) { reals_.push_back(value); }
  void add_text(std::string_view text) { starts_.push_back((text_ += text).size()); }
  void add_item(float value) { items_.push_back(value); }
  void end_list() { list_starts_.push_back(items_.size()); }
  /// From a column of the same kind, and no list. Row -1 is a blank.
  void add_row_of(const StoredColumn& other, int64_t row);

  bool has_numbers() const { return kind_ == Kind::integers || kind_ == Kind::reals; }
  /// Of a column that `has_numbers`.
  std::optional<double> number(int64_t row) const;
  std::span<const int64_t> integers() const { return integers_; }
  std::span<const float> list(int64_t row) const;
  /// The length of its lists, if all that are not blank have the same.
  std::optional<int64_t> list_width() const;

  std::string_view cell(int64_t row) const;

 private:
  void spell() const;

  Kind kind_ = Kind::blanks;
  int64_t blanks_ = 0;  // while it has no other kind
  LongVector<int64_t> integers_;
  LongVector<double> reals_;
  LongVector<float> items_;
  LongVector<size_t> list_starts_{0};
  mutable std::once_flag is_spelt_;
  mutable LongString text_;
  mutable LongVector<size_t> starts_{0};
};

}  // namespace graphfit
