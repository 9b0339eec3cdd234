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

/// A column of times. A number is a Unix time in seconds or, if it is too large for that, in thousandths, millionths or
/// billionths of one.
struct Times {
  Tensor utc;  ///< float64 [rows], with NaN for a blank
  Tensor local;
  DateOrder order;

  /// NaN if it is no time.
  double parse(std::string_view text) const;
};

/// Throws for a cell that is no time, and if no `order` is given and the dates allow several.
Times times_of(const Dataset& dataset, const Column& column, std::optional<DateOrder> order);

}  // namespace graphfit
