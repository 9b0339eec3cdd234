#include "io/table.h"

#include <algorithm>

#include "core/fail.h"
#include "core/text.h"

namespace graphfit {

Table::Table(std::string name, std::vector<std::string> header,
             std::vector<std::shared_ptr<const StoredColumn>> columns)
    : name_(std::move(name)), header_(std::move(header)), places_(Places::items), stored_(std::move(columns)) {
  if (stored_.empty()) fail("{}: has no columns.", name_);
  stored_rows_ = stored_[0]->rows();
  for (size_t column = 0; column < stored_.size(); ++column) {
    if (stored_[column]->rows() != stored_rows_) {
      fail("{}: column \"{}\" has {} rows, and \"{}\" has {}.", name_, header_[column], stored_[column]->rows(),
           header_[0], stored_rows_);
    }
    if (!header_[column].empty() && std::ranges::count(header_, header_[column]) > 1)
      fail("{}: has two columns named \"{}\". Rename one.", name_, header_[column]);
    if (stored_[column]->kind() == StoredColumn::Kind::strings) declare_string(column);
  }
}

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
  fail("{}: needs a column named \"{}\", but its header is {}.", header_place(), *columns.begin(),
       excerpt(fmt::to_string(fmt::join(header_, ", "))));
}

std::optional<double> Table::number(int64_t row, size_t column) const {
  if (row >= 0 && stored(column) != nullptr && stored(column)->has_numbers()) return stored(column)->number(row);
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
  for (size_t column = 0; column < stored_.size(); ++column) {
    const StoredColumn& given = *stored_[column];
    if (given.kind() == StoredColumn::Kind::lists) continue;
    const auto own = std::make_shared<StoredColumn>();
    own->become(given.kind());
    for (int64_t row = 0; row < rows(); ++row) own->add_row_of(given, is_blank(row, column) ? -1 : row);
    copy.stored_[column] = own;
  }
  if (!stored_.empty()) return copy;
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
  return places_ == Places::lines ? fmt::format("{}:{}", name_, line(row)) : fmt::format("{}[{}]", name_, line(row));
}

}  // namespace graphfit
