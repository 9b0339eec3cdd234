#pragma once

#include "graphfit/app/builtins.h"

namespace graphfit {

/// The `graphfit` command line, with the parts in `registry`. It installs the arena, prints errors and returns the exit
/// status: 0 done; 2 bad command, config or data, or an unusable device; 3 does not fit; 1 anything else.
int run_cli(int argc, const char* const* argv, const Registry& registry = builtins());

}  // namespace graphfit
