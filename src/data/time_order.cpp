// A time is compared by its numbers in order, so no calendar is needed: "2020-01-05 9:30" is (2020, 1, 5, 9, 30).

#include "data/time_order.h"

#include <array>

#include "core/fail.h"
#include "core/tensors.h"
#include "core/text.h"
#include "data/categories.h"
#include "data/columns.h"

namespace graphfit {
namespace {

using TimeFields = std::vector<double>;

/// Empty if the text has no number, or has words such as "Jan" or "pm". A date that ends in its year is turned round.
TimeFields fields_of(const std::string& text, bool day_first) {
  if (const auto number = parse_real(text)) return {*number};
  if (text.find_first_not_of("0123456789-/.:+ TZQW") != std::string::npos) return {};
  TimeFields fields;
  for (size_t first = 0; (first = text.find_first_of("0123456789", first)) != std::string::npos;) {
    const size_t end = std::min(text.find_first_not_of("0123456789", first), text.size());
    fields.push_back(parse_real(std::string_view(text).substr(first, end - first)).value_or(0));
    first = end;
  }
  constexpr double last_day = 31;
  if (fields.size() >= 3 && fields[0] <= last_day && text.find_first_of("-/.") < text.find(':')) {
    std::swap(fields[0], fields[2]);
    if (!day_first) std::swap(fields[1], fields[2]);
  } else if (fields.size() == 2 && fields[1] > 1000) {
    std::swap(fields[0], fields[1]);
  }
  return fields;
}

class TimeTable {
 public:
  TimeTable(const Dataset& table, const std::vector<const Column*>& columns) {
    for (const Column* column : columns) columns_.push_back(categorize(table, *column));
  }

  std::string text(int64_t row) const {
    std::vector<std::string> cells;
    cells.reserve(columns_.size());
    for (const Categories& column : columns_) cells.push_back(cell(column, row));
    return excerpt(fmt::to_string(fmt::join(cells, " ")));
  }

  /// Empty if a cell cannot be read.
  TimeFields fields(int64_t row, bool day_first) const {
    TimeFields all;
    for (const Categories& column : columns_) {
      const TimeFields own = fields_of(cell(column, row), day_first);
      if (own.empty()) return {};
      all.insert(all.end(), own.begin(), own.end());
    }
    return all;
  }

 private:
  static std::string cell(const Categories& column, int64_t row) {
    const int32_t code = elements<const int32_t>(column.codes)[row];
    return code < 0 ? "" : column.names[code];
  }

  std::vector<Categories> columns_;
};

/// The leading columns that pin a time down. After a year, an hour alone says nothing of the order.
std::vector<const Column*> telling_columns(const Dataset& table, const std::vector<const Column*>& columns) {
  std::vector<const Column*> telling;
  for (const Column* column : columns) {
    const auto follows = [&](const char* name) { return !telling.empty() && is_named(*telling.back(), name); };
    const bool is_number = table.values(*column).is_floating_point();
    const bool is_loose =
        is_number &&
        ((is_named(*column, "month") && !follows("year")) || (is_named(*column, "day") && !follows("month")) ||
         (is_named(*column, "hour") && (telling.empty() || follows("year") || follows("month"))) ||
         (is_named(*column, "minute") && !follows("hour")));
    if (!is_loose) telling.push_back(column);
  }
  return telling;
}

}  // namespace

std::vector<const Column*> time_columns(const Dataset& table, const std::optional<std::vector<std::string>>& listed) {
  const std::vector<std::string> usual{"timestamp", "datetime", "date", "year", "month", "day",
                                       "hour",      "minute",   "time", "step", "index"};
  std::vector<const Column*> columns;
  for (const std::string& name : listed.value_or(usual)) {
    const Column* column = table.find(Level::node, name);
    if (column == nullptr && listed)
      fail("data.time: {} has no column \"{}\". {}", table.name, name, suggest(name, column_names(table)));
    if (column != nullptr) columns.push_back(column);
  }
  // A capital T is more often a temperature.
  const Column* t = table.find(Level::node, "t");
  if (columns.empty() && !listed && t != nullptr && t->name == "t") columns.push_back(t);
  return columns;
}

void check_time_order(const Dataset& table, const std::vector<const Column*>& columns) {
  const std::vector<const Column*> telling = telling_columns(table, columns);
  const int64_t rows = table.graph.num_nodes();
  if (telling.empty() || rows == 0) return;
  const TimeTable times(table, telling);
  if (times.fields(rows / 2, true).empty())
    return warn(fmt::format("{}: times such as {} cannot be checked. Its rows are taken as oldest first.", table.name,
                            times.text(rows / 2)));

  // Years or months alone may well repeat.
  const bool may_repeat = is_named(*telling.back(), "year") || is_named(*telling.back(), "month");
  const auto first_out_of_order = [&](bool day_first) {
    TimeFields before;
    for (int64_t row = 0; row < rows; ++row) {
      TimeFields now = times.fields(row, day_first);
      if (now.empty() || now < before || (now == before && !may_repeat)) return row;
      before = std::move(now);
    }
    return rows;
  };
  const int64_t row = std::max(first_out_of_order(true), first_out_of_order(false));
  if (row == rows) return;
  if (times.fields(row, true).empty())
    fail("{}: data row {} has {} in \"{}\", which is no time. Remove the row.", table.name, row + 1, times.text(row),
         telling[0]->name);
  fail(
      "{}: in \"{}\", data row {} has {} after {}. A table of series needs one row for each step, oldest first, and a "
      "column for "
      "each series. If other columns tell the time, list them in data.time; [] turns this check off.",
      table.name, telling[0]->name, row + 1, times.text(row), times.text(row - 1));
}

}  // namespace graphfit
