#pragma once

#include <cstdint>
#include <string>
#include <string_view>

namespace graphfit {

/// The most host memory that one option may ask for. It is checked before anything is made, so that a job which has no
/// hope is refused at once.
struct Headroom {
  /// Up to this much is made under any budget, since measuring it gives a better refusal than counting does.
  static constexpr int64_t least_bytes = int64_t{160} << 20;

  int64_t bytes = 0;
  std::string reason;  ///< such as "memory.budget is 64.0 MiB"

  static Headroom current();
  /// Makes it this thread's, and returns the one before. Null stands for all of the machine's memory.
  static const Headroom* switch_to(const Headroom* headroom);
};

/// Throws `DoesNotFit`: "KEY: WHAT would take BYTES, but REASON. WAY_OUT."
void check_headroom(double bytes, std::string_view key, std::string_view what, std::string_view way_out);

}  // namespace graphfit
