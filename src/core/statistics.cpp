#include "core/statistics.h"

#include <ATen/Dispatch.h>

namespace graphfit {
namespace {

// Welford's update, under which a constant column has exactly no spread.
void add_value(ColumnStatistics& column, double value) {
  column.min = column.count == 0 ? value : std::min(column.min, value);
  column.max = column.count == 0 ? value : std::max(column.max, value);
  const double step = value - column.mean;
  column.mean += step / ++column.count;
  column.squares += step * (value - column.mean);
}

}  // namespace

std::vector<ColumnStatistics> column_statistics(const Tensor& values, const Tensor& is_counted) {
  const Tensor dense = values.contiguous();
  std::vector<ColumnStatistics> columns(dense.size(1));
  const bool* counted = is_counted.defined() ? is_counted.const_data_ptr<bool>() : nullptr;
  AT_DISPATCH_FLOATING_TYPES(dense.scalar_type(), "column_statistics", [&] {
    const auto* row = dense.const_data_ptr<scalar_t>();
    for (int64_t i = 0; i < dense.size(0); ++i, row += columns.size()) {
      if (counted != nullptr && !counted[i]) continue;
      for (size_t c = 0; c < columns.size(); ++c) {
        if (std::isfinite(row[c])) add_value(columns[c], row[c]);
      }
    }
  });
  return columns;
}

}  // namespace graphfit
