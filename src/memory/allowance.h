#pragma once

#include <string>

#include "graphfit/memory/options.h"
#include "memory/device_memory.h"

namespace graphfit {

/// Of what is available, since other processes grow too.
inline constexpr double automatic_share = 0.9;

/// A budget in bytes on a device as it is now.
struct Allowance {
  int64_t bytes = 0;
  int64_t available = 0;  ///< the most that any budget could have been
  std::string source;     ///< how it came about, such as "auto: 90% of the 21.3 GiB available"
};

/// A size above what is available is lowered to that with a warning, since memory that is not there cannot be kept.
/// A share of what is available stays at `earlier_bytes`, if that many still are.
Allowance resolve_budget(const BudgetSize& size, const DeviceMemory& memory, std::optional<int64_t> earlier_bytes = {});

}  // namespace graphfit
