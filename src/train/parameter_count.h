#pragma once

#include "graphfit/data/prepare.h"
#include "graphfit/exec/executor.h"
#include "graphfit/train/config.h"

namespace graphfit {

/// `make_executor` for training. A model that is not small is counted first, and refused with the key that makes it
/// large if its parameters and their copies alone break the budget.
Executor make_counted_executor(const Config& config, PreparedData& data);

/// Makes something long-lived under a cap of all that is available, so that a model too large for the machine gets an
/// error that names `part`, and not a visit from the kernel's out-of-memory killer.
void make_within_machine(const Config& config, const char* part, const std::function<void()>& make);

}  // namespace graphfit
