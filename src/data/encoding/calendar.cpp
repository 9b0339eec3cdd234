#include "data/encoding/calendar.h"

#include <numbers>

#include "core/statistics.h"
#include "core/tensors.h"
#include "data/columns/columns.h"
#include "data/time/moments.h"

namespace graphfit {

void fit_calendar(Schema::Feature& feature, const Dataset& dataset, const DataOptions& options,
                  const Tensor& is_training) {
  const Times times = times_of(dataset, require_column(dataset, feature.column), options.dates);
  feature.dates = times.order;
  fit_calendar(feature, times.local, is_training);
}

void fit_calendar(Schema::Feature& feature, const Tensor& local, const Tensor& is_training) {
  const auto statistics_of = [&](const Tensor& values) {
    return column_statistics(values.unsqueeze(1), is_training)[0];
  };
  const ColumnStatistics period = statistics_of(local);
  feature.means = {(period.min + period.max) / 2};
  feature.deviations = {period.max > period.min ? (period.max - period.min) / 2 : 1};
  constexpr double day = 86400;
  const bool has_only_clocks = period.min >= 0 && period.max <= day;
  for (const double cycle : {day, 7 * day, 365.2425 * day}) {
    const bool recurs = period.max - period.min >= 2 * cycle || (has_only_clocks && cycle == day);
    if (recurs && statistics_of(local.remainder(cycle)).squares > 0) feature.cycles.push_back(cycle);
  }
}

Tensor encode_calendar(const Dataset& dataset, const Schema::Feature& feature) {
  return encode_calendar(times_of(dataset, require_column(dataset, feature.column), feature.dates).local, feature);
}

Tensor encode_calendar(const Tensor& local, const Schema::Feature& feature) {
  std::vector<Tensor> columns{((local - feature.means.at(0)) / feature.deviations.at(0)).clamp(-1, 1)};
  for (const double cycle : feature.cycles) {
    const Tensor angle = local.remainder(cycle) * (2 * std::numbers::pi / cycle);
    columns.insert(columns.end(), {angle.sin(), angle.cos(), (2 * angle).sin(), (2 * angle).cos()});
  }
  return at::stack(columns, 1).nan_to_num_().to(at::kFloat);
}

}  // namespace graphfit
