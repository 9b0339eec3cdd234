#pragma once

#include <optional>
#include <string>

#include "graphfit/data/options.h"

namespace graphfit {

/// What `graphfit init` writes: a config with comments, for the data that `source` names. It guesses a target that is
/// not given.
std::string first_config(const DataOptions& source, const std::optional<std::string>& target);

}  // namespace graphfit
