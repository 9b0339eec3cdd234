#pragma once

#include <string>

#include "app/json.h"
#include "memory/gpus.h"

namespace graphfit {

/// The build and the devices, as `graphfit doctor --json` prints them.
Json examine(const Gpus& gpus);

/// The same for people.
std::string format_examination(const Json& report);

}  // namespace graphfit
