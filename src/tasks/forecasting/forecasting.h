#pragma once

#include "tasks/regression/regression.h"

namespace graphfit {

/// The next steps of each node's series. An example is a window in time, over the whole graph.
class Forecasting final : public Regression {
 public:
  Level level() const override { return Level::node; }
  bool reads_series() const override { return true; }

  PreparedData prepare(const Dataset& dataset, const DataOptions& options, Schema schema, bool fits,
                       uint64_t seed) const override;
  /// The last window of the data, for the steps that follow it. The level is that of graphs if the data is a plain
  /// table.
  Unlabelled prepare_unlabelled(const Dataset& dataset, const DataOptions& options, Schema schema,
                                const UnlabelledOptions& wanted) const override;
};

}  // namespace graphfit
