#pragma once

#include "data/unlabelled.h"
#include "graphfit/data/prepare.h"

namespace graphfit {

/// `prepare` for forecasting. A schema with no targets is fitted first.
PreparedData prepare_forecast(const Dataset& dataset, const DataOptions& options, Schema schema);

/// The last window of the data, for the steps that follow it. The level is that of graphs if the data is a plain table.
Unlabelled prepare_next_window(const Dataset& dataset, const DataOptions& options, Schema schema);

}  // namespace graphfit
