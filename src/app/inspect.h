#pragma once

#include <string>

#include "app/json.h"
#include "graphfit/data/dataset.h"

namespace graphfit {

/// Counts, columns, classes and oddities, as `graphfit inspect --json` prints them.
Json inspect(const Dataset& dataset, const std::string& target);

/// The same for people.
std::string format_inspection(const Json& report);

/// One entry of its `columns`.
Json describe_column(const Dataset& dataset, const Column& column);

}  // namespace graphfit
