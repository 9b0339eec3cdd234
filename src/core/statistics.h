#pragma once

#include <cmath>
#include <vector>

#include "graphfit/core/tensor.h"

namespace graphfit {

/// Of the finite values in a column. All are 0 if there are none.
struct ColumnStatistics {
  double count = 0;
  double mean = 0;
  double squares = 0;  ///< of the deviations from the mean, summed
  double min = 0;
  double max = 0;

  double deviation() const { return count > 0 ? std::sqrt(squares / count) : 0; }

  /// For scaling to the range 0 to 1, or else to standard scores. A constant column is only shifted.
  std::pair<double, double> shift_and_scale(bool to_range) const {
    const double scale = to_range ? max - min : deviation();
    return {to_range ? min : mean, scale > 0 ? scale : 1};
  }
};

/// One pass in float64 over `values` [rows, columns], with no copy. `is_counted` is a bool for each row, or undefined.
std::vector<ColumnStatistics> column_statistics(const Tensor& values, const Tensor& is_counted);

}  // namespace graphfit
