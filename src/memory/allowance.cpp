#include "memory/allowance.h"

#include "core/fail.h"
#include "graphfit/core/bytes.h"

namespace graphfit {

Allowance resolve_budget(const BudgetSize& size, const DeviceMemory& memory) {
  constexpr double automatic_share = 0.9;  // other processes grow too
  const int64_t available = memory.available();
  if (const auto bytes = size.bytes()) {
    if (*bytes <= available) return {*bytes, available, "memory.budget"};
    warn(fmt::format("memory.budget is {}, but {} Using {}.", format_bytes(*bytes), describe_shortage(memory),
                     format_bytes(available)));
    return {available, available, "all that is available"};
  }
  const double share = size.share().value_or(automatic_share);
  return {
      static_cast<int64_t>(share * static_cast<double>(available)), available,
      fmt::format("{}{:g}% of the {} available", size.is_auto() ? "auto: " : "", 100 * share, format_bytes(available))};
}

}  // namespace graphfit
