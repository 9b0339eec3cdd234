#include "io/stored_column.h"

#include <cmath>
#include <utility>

#include "core/fail.h"

namespace graphfit {

bool StoredColumn::become(Kind kind) {
  // pandas stores integers as reals in just those parts of a table that have a blank.
  if (kind_ == Kind::integers && kind == Kind::reals) {
    for (int64_t row = 0; row < std::ssize(integers_); ++row) add_real(number(row).value_or(NAN));
    integers_ = {};
    kind_ = kind;
  }
  if (kind_ == Kind::reals && kind == Kind::integers) return true;
  if (kind_ != Kind::blanks) return kind == kind_ || kind == Kind::blanks;
  kind_ = kind;
  for (int64_t row = kind == Kind::blanks ? 0 : std::exchange(blanks_, 0); row > 0; --row) add_blank();
  return true;
}

int64_t StoredColumn::rows() const {
  if (kind_ == Kind::blanks) return blanks_;
  if (has_numbers()) return std::ssize(integers_) + std::ssize(reals_);
  return std::ssize(kind_ == Kind::lists ? list_starts_ : starts_) - 1;
}

void StoredColumn::add_blank() {
  if (kind_ == Kind::integers) return add_integer(blank_integer);
  if (kind_ == Kind::reals) return add_real(NAN);
  if (kind_ == Kind::lists) return end_list();
  if (kind_ != Kind::blanks) return add_text("");
  ++blanks_;
}

void StoredColumn::add_row_of(const StoredColumn& other, int64_t row) {
  if (row < 0 || kind_ == Kind::blanks) return add_blank();
  if (kind_ == Kind::integers) return add_integer(other.integers_[row]);
  kind_ == Kind::reals ? add_real(other.reals_[row]) : add_text(other.cell(row));
}

std::optional<double> StoredColumn::number(int64_t row) const {
  if (kind_ == Kind::reals) return std::isnan(reals_[row]) ? std::nullopt : std::optional(reals_[row]);
  return integers_[row] == blank_integer ? std::nullopt : std::optional(static_cast<double>(integers_[row]));
}

std::span<const float> StoredColumn::list(int64_t row) const {
  return std::span(items_).subspan(list_starts_[row], list_starts_[row + 1] - list_starts_[row]);
}

std::optional<int64_t> StoredColumn::list_width() const {
  std::optional<int64_t> width;
  for (int64_t row = 0; row < rows(); ++row) {
    const int64_t own = std::ssize(list(row));
    if (own > 0 && std::exchange(width, own).value_or(own) != own) return std::nullopt;
  }
  return width;
}

std::string_view StoredColumn::cell(int64_t row) const {
  if (kind_ == Kind::blanks || (has_numbers() && !number(row))) return {};
  if (has_numbers() || kind_ == Kind::lists) std::call_once(is_spelt_, [this] { spell(); });
  return {text_.data() + starts_[row], starts_[row + 1] - starts_[row]};
}

void StoredColumn::spell() const {
  text_.clear();  // an allocation may have failed in an earlier try
  starts_.resize(1);
  for (int64_t row = 0; row < rows(); ++row) {
    if (kind_ == Kind::lists) {
      if (!list(row).empty()) text_ += fmt::format("[{}]", fmt::join(list(row), ", "));
    } else if (number(row)) {
      text_ += kind_ == Kind::reals ? fmt::to_string(reals_[row]) : fmt::to_string(integers_[row]);
    }
    starts_.push_back(text_.size());
  }
}

}  // namespace graphfit
