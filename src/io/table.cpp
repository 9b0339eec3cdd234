#include "io/table.h"

#include <algorithm>

#include "core/fail.h"
#include "core/text.h"

namespace graphfit {

std::optional<size_t> Table::find(std::string_view column) const {
  auto match = std::ranges::find(header_, column);
  if (match == header_.end()) match = std::ranges::find(header_, lower_case(column), lower_case);
  return match == header_.end() ? std::nullopt : std::optional<size_t>(match - header_.begin());
}

std::optional<size_t> Table::find(std::initializer_list<std::string_view> columns) const {
  for (const std::string_view column : columns) {
    if (const auto index = find(column)) return index;
  }
  return std::nullopt;
}

size_t Table::require(std::initializer_list<std::string_view> columns) const {
  if (const auto index = find(columns)) return *index;
  fail("{}:{}: needs a column named \"{}\", but its header is {}.", name_, header_line_, *columns.begin(),
       excerpt(fmt::to_string(fmt::join(header_, ", "))));
}

std::optional<double> Table::number(int64_t row, size_t column) const {
  const std::string_view text = trim(cell(row, column));
  if (const auto value = parse_real(text); value || text.size() > 40) return value;
  std::string plain(text);
  constexpr std::string_view minus_sign = "\u2212";
  if (plain.starts_with(minus_sign)) plain.replace(0, minus_sign.size(), "-");
  if (may_have_decimal_commas()) std::ranges::replace(plain, ',', '.');
  return parse_real(plain);
}

Table Table::with_blanks(const std::function<bool(int64_t, size_t)>& is_blank) const {
  Table copy = *this;
  copy.text_.clear();
  copy.starts_ = {0};
  for (int64_t row = 0; row < rows(); ++row) {
    for (size_t column = 0; column < header_.size(); ++column)
      copy.add_cell(is_blank(row, column) ? "" : cell(row, column));
  }
  return copy;
}

std::string Table::place(int64_t row) const {
  if (row < 0) return name_;
  return places_ == Places::lines ? fmt::format("{}:{}", name_, lines_[row])
                                  : fmt::format("{}[{}]", name_, lines_[row]);
}

}  // namespace graphfit
