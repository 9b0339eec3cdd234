#include "app/profile_report.h"

#include <fmt/format.h>

namespace graphfit {

std::string format_profile(const Profile& profile, int64_t epochs) {
  double total = 0;
  for (const Profile::Part& part : profile.parts()) total += part.forward_seconds + part.backward_seconds;
  const auto milliseconds = [&](double seconds) {
    return seconds == 0 ? "" : fmt::format("{:.2f}", 1e3 * seconds / static_cast<double>(epochs));
  };
  constexpr const char* row = "  {:<24}{:>11}{:>11}{:>11}{:>8}\n";
  std::string text = fmt::format(row, "ms an epoch", "forward", "backward", "in all", "share");
  for (const auto& [name, forward, backward] : profile.parts()) {
    text += fmt::format(row, name, backward > 0 ? milliseconds(forward) : "", milliseconds(backward),
                        milliseconds(forward + backward), fmt::format("{:.1f}%", 100 * (forward + backward) / total));
  }
  return text + fmt::format(row, "total", "", "", milliseconds(total), "");
}

}  // namespace graphfit
