// Type inference for tables. Where a column could be read in two ways, it stops and asks instead of guessing.

#include "data/readers/csv_columns.h"

#include <cmath>

#include "core/fail.h"
#include "core/tensors.h"
#include "core/text.h"
#include "data/categories.h"

namespace graphfit {
namespace {

/// More distinct strings than this are text: one-hot features that wide would dwarf the model.
constexpr size_t most_inferred_categories = 1000;

/// As R, pandas and spreadsheets write a gap. Letter case counts here, since "Na" is sodium.
bool marks_missing_category(std::string_view cell) {
  return cell == "NA" || cell == "N/A" || cell == "#N/A" || cell == "NaN" || cell == "nan" || cell == "NULL" ||
         cell == "null";
}

/// A comma in a number is a decimal comma only if it could not be a thousands separator throughout the column.
void check_commas(const CsvTable& table, size_t column) {
  int64_t first_comma = -1;
  bool all_group_thousands = true;
  bool has_point = false;
  for (int64_t row = 0; row < table.rows(); ++row) {
    std::string_view cell = trim(table.cell(row, column));
    if (cell.starts_with('-')) cell.remove_prefix(1);
    has_point = has_point || cell.find('.') != std::string_view::npos;
    const size_t comma = cell.find(',');
    if (comma == std::string_view::npos) continue;
    if (first_comma < 0) first_comma = row;
    all_group_thousands = all_group_thousands && comma >= 1 && comma <= 3 && cell[0] != '0' && cell.size() == comma + 4;
  }
  if (first_comma < 0 || !(all_group_thousands || has_point)) return;
  fail(
      "{}: in column \"{}\", the comma of {} may mark decimals or thousands. Save the numbers with a decimal point and "
      "no thousands separator.",
      table.place(first_comma), table.header()[column], excerpt(table.cell(first_comma, column)));
}

/// Such as "1,234.5", "12%" or "$3": surely meant as a number, but not safely readable as one.
bool looks_like_formatted_number(std::string_view cell) {
  bool has_digit = false;
  bool has_format = false;
  for (const char letter : cell) {
    const bool is_digit = letter >= '0' && letter <= '9';
    const bool is_format = std::string_view(",%$'() ").find(letter) != std::string_view::npos || (letter & 0x80) != 0;
    if (!is_digit && !is_format && letter != '.' && letter != '-' && letter != '+') return false;
    has_digit = has_digit || is_digit;
    has_format = has_format || is_format;
  }
  return has_digit && has_format;
}

/// Such as "1.5 2 4" or "[1, 2]", but not "1 234 567".
bool looks_like_series(std::string_view cell) {
  if (cell.find_first_not_of("0123456789.,;+-eENAan[] ") != std::string_view::npos ||
      cell.find_first_of("0123456789") == std::string_view::npos)
    return false;
  if (cell.starts_with('[')) return true;
  const std::vector<std::string> groups = split_text(trim(cell), ' ');
  const auto is_number = [](const std::string& group) {
    return group == "NA" || parse_real(group.ends_with(',') ? group.substr(0, group.size() - 1) : group);
  };
  const auto groups_thousands = [](const std::string& group) {
    return std::min(group.find_first_of(".,"), group.size()) == 3;
  };
  return groups.size() > 1 && std::ranges::all_of(groups, is_number) &&
         (groups[0].find('.') != std::string::npos || !std::all_of(groups.begin() + 1, groups.end(), groups_thousands));
}

bool holds_series(const CsvTable& table, size_t column) {
  const int64_t sample = std::min<int64_t>(table.rows(), 1000);
  int64_t lead = 0;  // of series over other cells that are not blank
  for (int64_t row = 0; row < sample; ++row) {
    if (!table.cell(row, column).empty()) lead += looks_like_series(table.cell(row, column)) ? 1 : -1;
  }
  return lead > 0;
}

struct NumberScan {
  Tensor values;  ///< float64 [rows, 1], NaN where a cell is not a number
  int64_t numbers = 0;
  int64_t formatted = 0;
  int64_t others = 0;
  int64_t first_failure = -1;  ///< a row of the table
};

NumberScan scan_numbers(const CsvTable& table, size_t column, const std::vector<int64_t>& order) {
  NumberScan scan{at::empty({std::ssize(order), 1}, at::kDouble)};
  auto* out = scan.values.data_ptr<double>();
  for (const int64_t row : order) {
    const auto number = table.number(row, column);
    *out++ = number.value_or(NAN);
    if (number) {
      ++scan.numbers;
    } else if (!means_missing(table.cell(row, column))) {
      ++(looks_like_formatted_number(table.cell(row, column)) ? scan.formatted : scan.others);
      if (scan.first_failure < 0) scan.first_failure = row;
    }
  }
  return scan;
}

std::optional<ColumnType> given_type(const ColumnTypes& types, const std::string& name) {
  if (const auto exact = types.find(name); exact != types.end()) return exact->second;
  for (const auto& [column, type] : types) {
    if (lower_case(column) == lower_case(name)) return type;
  }
  return std::nullopt;
}

/// Adds the column and returns true if it is numeric.
bool add_if_numeric(DatasetBuilder& builder, const CsvTable& table, Level level, size_t column,
                    const std::vector<int64_t>& order, bool must_be) {
  const std::string& name = table.header()[column];
  const NumberScan scan = scan_numbers(table, column, order);
  if (scan.first_failure < 0 && (scan.numbers > 0 || must_be)) {
    if (table.separator() != ',') check_commas(table, column);
    builder.add_numeric(level, name, scan.values);
    return true;
  }
  if (scan.first_failure >= 0 && (must_be || scan.numbers + scan.formatted >= 4 * scan.others)) {
    fail(
        "{0}: column \"{1}\" holds numbers, but {2} is not one. Write it like 1234.5 or leave it blank, or set "
        "data.types.{1} to categorical.",
        table.place(scan.first_failure), name, excerpt(table.cell(scan.first_failure, column)));
  }
  return false;
}

}  // namespace

bool means_missing(std::string_view cell) {
  if (cell.size() > 4) return false;
  const std::string word = lower_case(trim(cell));
  return word.empty() || word == "na" || word == "n/a" || word == "#n/a" || word == "nan" || word == "null" ||
         word == "?" || word == "-";
}

void add_csv_columns(DatasetBuilder& builder, const CsvTable& table, Level level, const std::vector<int64_t>& order,
                     const std::vector<std::optional<size_t>>& skipped, const ColumnTypes& types) {
  for (size_t column = 0; column < table.header().size(); ++column) {
    const std::string& name = table.header()[column];
    // A column without a name is the row number that pandas and R write.
    if (name.empty() || std::ranges::find(skipped, column) != skipped.end()) continue;
    auto type = given_type(types, name);
    if (!type && holds_series(table, column)) type = ColumnType::text;
    const bool may_be_numeric = type.value_or(ColumnType::numeric) == ColumnType::numeric;
    if (may_be_numeric && add_if_numeric(builder, table, level, column, order, type.has_value())) continue;

    std::string_view marker;
    Categories categories = categorize_texts(std::ssize(order), [&](int64_t row) {
      const std::string_view cell = table.cell(order[row], column);
      if (type == ColumnType::text || !marks_missing_category(cell)) return cell;
      marker = cell;
      return std::string_view();
    });
    if (!marker.empty())
      warn(fmt::format("{}: {} in column \"{}\" is read as a blank.", table.name(), excerpt(marker), name));
    const size_t distinct = categories.names.size();
    const bool hardly_repeats = distinct > 20 && 2 * distinct > order.size();
    if (!type)
      type = distinct > most_inferred_categories || hardly_repeats ? ColumnType::text : ColumnType::categorical;
    builder.add({name, level, *type, std::move(categories.names)}, categories.codes);
  }
}

}  // namespace graphfit
