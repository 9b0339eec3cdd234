// Type inference for tables. Where a column could be read in two ways, it stops and asks instead of guessing.

#include "data/tables/column_types.h"

#include <cmath>

#include <ATen/Parallel.h>
#include "core/fail.h"
#include "core/tensors.h"
#include "core/text.h"
#include "core/unicode.h"
#include "data/columns/blanks.h"
#include "data/columns/categories.h"
#include "data/columns/columns.h"

namespace graphfit {
namespace {

/// More distinct strings than this are text: one-hot features that wide would dwarf the model.
constexpr size_t most_inferred_categories = 1000;

/// As R, pandas, databases and spreadsheets write a gap. Letter case counts here, since "Na" is sodium.
bool marks_missing_category(std::string_view cell) {
  return cell == "NA" || cell == "N/A" || cell == "#N/A" || cell == "NaN" || cell == "nan" || cell == "NULL" ||
         cell == "null" || cell == "\\N";
}

/// A comma in a number is a decimal comma only if it could not be a thousands separator throughout the column.
void check_commas(const Table& table, size_t column) {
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

/// Such as "1,234.5", "12%", "$3" or "0.89-": surely meant as a number, but not safely readable as one.
bool looks_like_formatted_number(std::string_view cell) {
  bool has_digit = false;
  bool has_format = cell.ends_with('-');
  for (const char letter : cell) {
    const bool is_digit = letter >= '0' && letter <= '9';
    const bool is_format = std::string_view(",%$'() ").find(letter) != std::string_view::npos || (letter & 0x80) != 0;
    if (!is_digit && !is_format && letter != '.' && letter != '-' && letter != '+') return false;
    has_digit = has_digit || is_digit;
    has_format = has_format || is_format;
  }
  return has_digit && has_format;
}

/// Such as "1.5 2 4", "1,0,0,1,0" or "[1, 2]", but not "1 234 567".
bool looks_like_series(std::string_view cell) {
  if (cell.find_first_not_of("0123456789.,;+-eENAanul[] ") != std::string_view::npos ||
      cell.find_first_of("0123456789") == std::string_view::npos)
    return false;
  if (cell.starts_with('[')) return true;
  const bool has_only_commas = cell.find(' ') == std::string_view::npos && std::ranges::count(cell, ',') > 3;
  const std::vector<std::string> groups = split_text(trim(cell), has_only_commas ? ',' : ' ');
  const auto is_number = [](const std::string& group) {
    return group == "NA" || parse_real(group.ends_with(',') ? group.substr(0, group.size() - 1) : group);
  };
  const auto groups_thousands = [](const std::string& group) {
    return std::min(group.find_first_of(".,"), group.size()) == 3;
  };
  return groups.size() > 1 && std::ranges::all_of(groups, is_number) &&
         (groups[0].find('.') != std::string::npos || !std::all_of(groups.begin() + 1, groups.end(), groups_thousands));
}

bool holds_series(const Table& table, size_t column) {
  const int64_t sample = std::min<int64_t>(table.rows(), 1000);
  int64_t lead = 0;  // of series over other cells that are not blank
  for (int64_t row = 0; row < sample; ++row) {
    if (!table.cell(row, column).empty()) lead += looks_like_series(table.cell(row, column)) ? 1 : -1;
  }
  return lead > 0;
}

struct NumberScan {
  Tensor values{};  ///< float64 [rows, 1], NaN where a cell is not a number
  int64_t numbers = 0;
  int64_t formatted = 0;
  int64_t others = 0;
  int64_t first_failure = -1;  ///< a row of the table
  std::optional<int64_t> first_blank{};

  double take(const Table& table, int64_t row, size_t column) {
    const double number = table.number(row, column).value_or(NAN);
    if (!std::isnan(number)) {
      ++numbers;
    } else if (means_missing(table.cell(row, column))) {
      first_blank = first_blank.value_or(row);
    } else {
      ++(looks_like_formatted_number(table.cell(row, column)) ? formatted : others);
      if (first_failure < 0) first_failure = row;
    }
    return number;
  }
};

bool has_stored_lists(const Table& table, size_t column) {
  return table.stored(column) != nullptr && table.stored(column)->kind() == StoredColumn::Kind::lists;
}

/// What a format that stores types says of a column, where that is more than its cells would.
std::optional<ColumnType> stored_type(const Table& table, size_t column) {
  const StoredColumn* stored = table.stored(column);
  if (stored == nullptr) return std::nullopt;
  if (stored->kind() == StoredColumn::Kind::lists)
    return stored->list_width() ? ColumnType::numeric : ColumnType::series;
  if (stored->kind() == StoredColumn::Kind::categories) return ColumnType::categorical;
  return stored->kind() == StoredColumn::Kind::times ? std::optional(ColumnType::time) : std::nullopt;
}

/// All columns at once, in blocks of rows that stay in the cache.
std::vector<NumberScan> scan_numbers(const Table& table, const std::vector<size_t>& columns,
                                     std::span<const int64_t> order) {
  constexpr size_t block = 128;
  std::vector<NumberScan> scans(columns.size());
  for (NumberScan& scan : scans) scan.values = at::empty({std::ssize(order), 1}, at::kDouble);
  const int64_t least_columns = (1 << 16) / (std::ssize(order) + 1) + 1;
  at::parallel_for(0, std::ssize(columns), least_columns, [&](int64_t first_column, int64_t end_column) {
    for (size_t first = 0; first < order.size(); first += block) {
      for (int64_t i = first_column; i < end_column; ++i) {
        if (has_stored_lists(table, columns[i])) continue;
        double* out = scans[i].values.data_ptr<double>() + first;
        for (const int64_t row : order.subspan(first, std::min(block, order.size() - first)))
          *out++ = scans[i].take(table, row, columns[i]);
      }
    }
  });
  return scans;
}

std::optional<ColumnType> given_type(const ColumnTypes& types, const std::string& name) {
  if (const auto exact = types.find(name); exact != types.end()) return exact->second;
  for (const auto& [column, type] : types) {
    if (lower_case(column) == lower_case(name)) return type;
  }
  const auto others = types.find("*");
  return others == types.end() ? std::nullopt : std::optional(others->second);
}

/// Adds the column and returns true if it is numeric.
bool add_if_numeric(DatasetBuilder& builder, const Table& table, Level level, size_t column, const NumberScan& scan,
                    bool must_be) {
  const std::string& name = table.header()[column];

  if (scan.first_failure < 0 && (scan.numbers > 0 || must_be)) {
    if (table.may_have_decimal_commas()) check_commas(table, column);
    builder.add({.name = name, .level = level, .first_blank = scan.first_blank ? table.place(*scan.first_blank) : ""},
                scan.values);
    return true;
  }
  if (scan.first_failure >= 0 && (must_be || scan.numbers + scan.formatted >= 4 * scan.others)) {
    fail(
        "{0}: column \"{1}\" holds numbers, but {2} is not one. Write it like 1234.5 or -0.5, or set data.types.{1} to "
        "categorical. If it stands for a blank, list it in data.missing.{1}.",
        table.place(scan.first_failure), name, excerpt(table.cell(scan.first_failure, column)));
  }
  return false;
}

/// Lists of one length, as a matrix.
Tensor vectors_of(const Table& table, size_t column, std::span<const int64_t> order) {
  if (const auto width = has_stored_lists(table, column) ? table.stored(column)->list_width() : std::nullopt) {
    Tensor values = at::full({std::ssize(order), *width}, NAN, at::kFloat);
    for (int64_t i = 0; i < std::ssize(order); ++i) {
      if (order[i] >= 0) std::ranges::copy(table.stored(column)->list(order[i]), values.data_ptr<float>() + i * *width);
    }
    return values;
  }
  Tensor values = at::full({std::ssize(order), 1}, NAN, at::kFloat);
  int64_t first_row = -1;
  for (int64_t i = 0; i < std::ssize(order); ++i) {
    std::string text(table.cell(order[i], column));
    std::ranges::replace_if(
        text, [](char letter) { return letter == ',' || letter == ';' || letter == '[' || letter == ']'; }, ' ');
    const std::vector<std::string_view> words = split_words(text);
    if (words.empty()) continue;
    if (first_row < 0) {
      first_row = order[i];
      values = at::full({std::ssize(order), std::ssize(words)}, NAN, at::kFloat);
    }
    const auto is_number = [](std::string_view word) { return parse_real(word) || means_missing(word); };
    if (std::ssize(words) != values.size(1) || !std::ranges::all_of(words, is_number)) {
      fail(
          "{0}: column \"{1}\" needs {2} numbers, as on {3}, but has {4}. For lists of any length, set data.types.{1} "
          "to series.",
          table.place(order[i]), table.header()[column], values.size(1), table.place(first_row),
          excerpt(table.cell(order[i], column)));
    }
    std::ranges::transform(words, values.data_ptr<float>() + i * values.size(1),
                           [](std::string_view word) { return static_cast<float>(parse_real(word).value_or(NAN)); });
  }
  return values;
}

/// Names that differ only in space around them, or in how an accent was typed, become one.
Categories with_spellings_merged(const Categories& given) {
  std::vector<std::string> plain;
  plain.reserve(given.names.size());
  for (const std::string& name : given.names) plain.push_back(composed(trim_white_space(name)));
  if (plain == given.names) return given;
  Categories merged = categorize_texts(std::ssize(plain), [&](int64_t i) -> std::string_view { return plain[i]; });
  merged.codes = at::constant_pad_nd(merged.codes, {1, 0}, -1).index_select(0, given.codes + 1);
  return merged;
}

void add_words(DatasetBuilder& builder, const Table& table, Level level, size_t column, std::span<const int64_t> order,
               std::optional<ColumnType> type) {
  const std::string& name = table.header()[column];
  const bool is_sequence = type == ColumnType::text || type == ColumnType::series;
  std::string_view marker;
  Categories categories = categorize_texts(std::ssize(order), [&](int64_t row) {
    const std::string_view cell = table.cell(order[row], column);
    if (is_sequence || !marks_missing_category(cell)) return cell;
    if (cell != "\\N") marker = cell;  // which no one means as a value
    return std::string_view();
  });
  if (!marker.empty())
    warn(fmt::format("{}: {} in column \"{}\" is read as a blank.", table.name(), excerpt(marker), name));
  if (!is_sequence) categories = with_spellings_merged(categories);
  const size_t distinct = categories.names.size();
  const bool hardly_repeats = distinct > 20 && 2 * distinct > order.size();
  if (!type) type = distinct > most_inferred_categories || hardly_repeats ? ColumnType::text : ColumnType::categorical;
  builder.add({name, level, *type, std::move(categories.names)}, categories.codes);
}

}  // namespace

bool means_missing(std::string_view cell) {
  if (cell.size() > 4) return false;
  const std::string word = lower_case(trim(cell));
  return word.empty() || word == "na" || word == "n/a" || word == "#n/a" || word == "nan" || word == "null" ||
         word == "?" || word == "-" || word == "\\n";
}

void add_table_columns(DatasetBuilder& builder, const Table& given, Level level, std::span<const int64_t> order,
                       const std::vector<std::optional<size_t>>& skipped, const ReadOptions& options) {
  const std::optional<Table> blanked =
      options.missing.empty() ? std::nullopt : std::optional(with_blanks(given, options.missing));
  const Table& table = blanked ? *blanked : given;
  std::vector<size_t> columns;
  for (size_t column = 0; column < table.header().size(); ++column) {
    // These are the row numbers that pandas and R write.
    const std::string& name = table.header()[column];
    if (!name.empty() && name != "Unnamed: 0" && std::ranges::find(skipped, column) == skipped.end())
      columns.push_back(column);
  }
  const std::vector<NumberScan> scans = scan_numbers(table, columns, order);
  for (size_t i = 0; i < columns.size(); ++i) {
    const size_t column = columns[i];
    const std::string& name = table.header()[column];
    auto type = given_type(options.types, name);
    // What is said of all the other columns is no reason to spell out a matrix.
    const bool is_matrix = has_stored_lists(table, column) && type == ColumnType::text;
    if (!type || is_matrix) type = stored_type(table, column);
    // No cell of a column that is left out can be refused.
    if (!type && is_among(name, options.exclude) && scans[i].first_failure >= 0) type = ColumnType::text;
    const bool has_lists =
        has_stored_lists(table, column) || (scans[i].first_failure >= 0 && holds_series(table, column));
    if (has_lists && type == ColumnType::numeric) {
      builder.add_numeric(level, name, vectors_of(table, column, order));
      continue;
    }
    if (has_lists && !type) type = ColumnType::series;
    const bool may_be_numeric = type ? type == ColumnType::numeric : !table.is_string(column);
    if (!may_be_numeric || !add_if_numeric(builder, table, level, column, scans[i], type.has_value()))
      add_words(builder, table, level, column, order, type);
  }
}

}  // namespace graphfit
