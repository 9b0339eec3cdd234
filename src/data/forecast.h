#pragma once

#include "graphfit/data/prepare.h"

namespace graphfit {

/// `prepare` for forecasting. A schema with no targets is fitted first.
PreparedData prepare_forecast(const Dataset& dataset, const DataOptions& options, Schema schema);

}  // namespace graphfit
