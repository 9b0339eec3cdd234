#pragma once

#include "graphfit/core/registry.h"

namespace graphfit {

/// Every part that ships with graphfit. Add your own to the result.
Registry builtins();

}  // namespace graphfit
