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
  double ticks = 1;  ///< in a second

  /// As a cell of this column would be read.
  std::optional<Moment> parse(std::string_view text) const;
};

/// Throws for a cell that is no time, and if no `order` is given and the dates allow several.
Times times_of(const Dataset& dataset, const Column& column, std::optional<DateOrder> order);

}  // namespace graphfit
