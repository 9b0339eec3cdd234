#include "data/time/time_order.h"

#include <array>

#include "core/fail.h"
#include "core/tensors.h"
#include "core/text.h"
#include "data/columns/categories.h"
#include "data/columns/columns.h"
#include "data/time/moments.h"

namespace graphfit {
namespace {

/// One moment, or a number for each column.
using TimeFields = std::vector<double>;

/// For what is no whole date, such as "Nov 29", "May-08" or "2020-Q3". Empty if it is no time at all.
TimeFields loose_fields(const std::string& text, DateOrder order) {
  if (const auto number = parse_real(text)) return std::isfinite(*number) ? TimeFields{*number} : TimeFields();
  for (const std::string& whole :
       {text, order == DateOrder::month_first ? text + " 2000" : "1 " + text, text + " 2000"}) {
    if (const auto moment = parse_moment(whole, order); moment && text.find_first_of("0123456789") != std::string::npos)
      return {moment->utc};
  }
  std::string digits = text;
  std::ranges::replace_if(
      digits, [](char letter) { return std::string_view("QqWw-/").find(letter) != std::string_view::npos; }, ' ');
  TimeFields fields;
  for (const std::string_view word : split_words(digits)) fields.push_back(parse_real(word).value_or(NAN));
  if (fields.size() != 2 || std::isnan(fields[0] + fields[1])) return {};
  if (fields[1] > 1000) std::swap(fields[0], fields[1]);
  return fields;
}

class TimeTable {
 public:
  TimeTable(const Dataset& table, const std::vector<const Column*>& columns)
      : may_spell_a_date_(is_named(*columns[0], "year") || is_named(*columns[0], "date") ||
                          columns[0]->type != ColumnType::numeric) {
    for (const Column* column : columns) {
      columns_.push_back(categorize(table, *column));
      seconds_.push_back(column->type != ColumnType::numeric ? 0
                         : is_named(*column, "hour")         ? 3600
                         : is_named(*column, "minute")       ? 60
                                                             : 0);
    }
  }

  std::string text(int64_t row) const {
    std::vector<std::string> cells;
    cells.reserve(columns_.size());
    for (const Categories& column : columns_) cells.push_back(cell(column, row));
    return excerpt(fmt::to_string(fmt::join(cells, " ")));
  }

  /// Empty if a cell cannot be read.
  TimeFields fields(int64_t row, DateOrder order) const {
    std::string date;
    double clock = 0;
    for (size_t i = 0; i < columns_.size(); ++i) {
      if (seconds_[i] == 0) date += cell(columns_[i], row) + ' ';
      if (seconds_[i] > 0) clock += seconds_[i] * parse_real(cell(columns_[i], row)).value_or(NAN);
    }
    if (const auto moment = may_spell_a_date_ ? parse_moment(date, order) : std::nullopt;
        moment && std::isfinite(clock))
      return {moment->utc + clock};
    TimeFields all;
    for (const Categories& column : columns_) {
      const TimeFields own = loose_fields(cell(column, row), order);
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

  bool may_spell_a_date_;
  std::vector<Categories> columns_;
  std::vector<double> seconds_;  // in a unit of each column of hours or minutes, and else 0
};

struct TimeReading {
  int64_t rising_rows = 0;
  std::vector<int64_t> gaps{};  ///< the rows that follow a missing step
};

TimeReading read_times(const TimeTable& times, int64_t rows, DateOrder order, bool may_repeat) {
  TimeReading reading;
  std::vector<double> steps;
  for (TimeFields before; reading.rising_rows < rows; ++reading.rising_rows) {
    TimeFields now = times.fields(reading.rising_rows, order);
    if (now.empty() || now < before || (now == before && !may_repeat)) return reading;
    if (now.size() == 1 && before.size() == 1) steps.push_back(now[0] - before[0]);
    before = std::move(now);
  }
  if (may_repeat || steps.empty() || std::ssize(steps) != rows - 1) return reading;
  const auto usual = to_tensor(steps).median().item<double>();
  for (int64_t row = 1; row < rows; ++row) {
    if (steps[row - 1] > 1.5 * usual) reading.gaps.push_back(row);
  }
  return reading;
}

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
  constexpr std::array orders{DateOrder::day_first, DateOrder::month_first, DateOrder::year_first};
  const auto is_no_time = [&](int64_t row) {
    return std::ranges::all_of(orders, [&](DateOrder order) { return times.fields(row, order).empty(); });
  };
  const auto warn_of_spelling = [&](int64_t row) {
    warn(fmt::format("{}: times such as {} cannot be checked. Its rows are taken as oldest first.", table.name,
                     times.text(row)));
  };
  if (is_no_time(rows / 2)) return warn_of_spelling(rows / 2);

  // Years or months alone may well repeat.
  const bool may_repeat = is_named(*telling.back(), "year") || is_named(*telling.back(), "month");
  std::vector<TimeReading> readings;
  readings.reserve(orders.size());
  for (const DateOrder order : orders) readings.push_back(read_times(times, rows, order, may_repeat));
  const auto [row, gaps] = std::ranges::max(
      readings, {}, [](const TimeReading& own) { return std::pair(own.rising_rows, -std::ssize(own.gaps)); });
  if (row == rows && !gaps.empty()) {
    warn(
        fmt::format("{}: time jumps in {}, first from {} to {}. Rows count as evenly spaced; add a row of blanks for "
                    "each missing step.",
                    table.name, counted(std::ssize(gaps), "place"), times.text(gaps[0] - 1), times.text(gaps[0])));
  }
  if (row == rows) return;
  if (is_no_time(row) && times.text(row).find(':') != std::string::npos) return warn_of_spelling(row);  // such as 25:30
  if (is_no_time(row))
    fail("{}: data row {} has {} in \"{}\", which is no time. Remove the row.", table.name, row + 1, times.text(row),
         telling[0]->name);
  fail(
      "{}: in \"{}\", data row {} has {} after {}. A table of series needs one row for each step, oldest first, and a "
      "column for "
      "each series. If other columns tell the time, list them in data.time; [] turns this check off.",
      table.name, telling[0]->name, row + 1, times.text(row), times.text(row - 1));
}

}  // namespace graphfit
