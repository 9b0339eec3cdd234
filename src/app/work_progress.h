#pragma once

#include <ostream>

#include "graphfit/core/progress.h"

namespace graphfit {

/// Shows work that lasts: on one line that is redrawn if `columns` is above 0, and otherwise every few seconds.
ProgressHandler work_progress(std::ostream& out, int columns);

}  // namespace graphfit
