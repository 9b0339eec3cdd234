#pragma once

#include "graphfit/core/registry.h"

namespace graphfit::python {

/// The built-in parts, and those that Python has registered.
Registry registry();

}  // namespace graphfit::python
