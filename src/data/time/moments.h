#pragma once

#include <optional>
#include <string_view>

#include "graphfit/data/dataset.h"

namespace graphfit {

/// In seconds since 1970.
struct Moment {
  double utc = 0;
  double local = 0;  ///< as the clock read, whatever its zone
  bool depends_on_order = false;
};

/// A date, a time of day, or both. Nothing for any other text, and for a number unless it is like 20240305.
std::optional<Moment> parse_moment(std::string_view text, DateOrder order);

/// A column of times. If all its cells are numbers, they are all days such as 20240305, or all months such as 202403,
/// or else Unix times: in seconds or, where the largest is too large for that, in thousandths, millionths or
/// billionths.
struct Times {
  enum class Numbers { seconds, days, months };

  Tensor utc{};  ///< float64 [rows], with NaN for a blank
  Tensor local{};
  DateOrder order = DateOrder::day_first;
  Numbers numbers = Numbers::seconds;
  double ticks = 1;          ///< in a second
  bool is_calendar = false;  ///< otherwise they are small numbers, such as steps

  /// As a cell of this column would be read.
  std::optional<Moment> parse(std::string_view text) const;
  /// The same for an option. Beside dates, a number of four digits is a year.
  std::optional<Moment> parse_option(const std::string& text) const;
  /// Such as 2024-03-05, 2024-03-05 14:30:00 or 17.
  std::string spelt(double moment) const;
};

/// Throws for a cell that is no time, and if no `order` is given and the dates allow several.
Times times_of(const Dataset& dataset, const Column& column, std::optional<DateOrder> order);

/// Texts that need not be copied. An empty one is a blank.
struct TimeCells {
  int64_t count;
  std::function<std::string_view(int64_t)> at;
  std::function<std::string(int64_t)> place;  ///< for messages
  std::string column;
};
Times times_of(const TimeCells& cells, std::optional<DateOrder> order);

/// In seconds, from a number with or without a unit, such as "30 days" or "12h".
std::optional<double> parse_duration(std::string_view text);

}  // namespace graphfit
