#pragma once

#include <string>

#include "graphfit/exec/executor.h"

namespace graphfit {

/// Runs a step whose loss was not finite again, to say which examples are to blame and what might help.
std::string explain_divergence(Executor& executor, const Step& step);

}  // namespace graphfit
