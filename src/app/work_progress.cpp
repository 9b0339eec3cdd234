#include "app/work_progress.h"

#include <fmt/format.h>

#include <chrono>

#include "app/progress.h"

namespace graphfit {

ProgressHandler work_progress(std::ostream& out, int columns) {
  using Clock = std::chrono::steady_clock;
  struct Shown {
    std::string work;
    Clock::time_point start;
    int64_t done_at_start = 0;
    std::optional<Clock::time_point> last;
  };
  return [&out, columns, shown = Shown{}](const std::string& work, int64_t done, int64_t total) mutable {
    const Clock::time_point now = Clock::now();
    if (work != shown.work) shown = {work, now, done, {}};
    const double seconds = std::chrono::duration<double>(now - shown.start).count();
    const auto pause = std::chrono::milliseconds(columns > 0 ? 200 : 15000);
    std::string line;
    if (done >= total) {
      if (shown.last) line = fmt::format("{}: done in {}", work, format_duration(seconds));
      shown = {};
    } else if (done > shown.done_at_start && (shown.last ? now - *shown.last > pause : seconds > 1)) {
      const double left = seconds * static_cast<double>(total - done) / static_cast<double>(done - shown.done_at_start);
      line = fmt::format("{}: {}%, {} left", work, done * 100 / total, format_duration(left));
      shown.last = now;
    }
    if (line.empty()) return;
    if (columns > 0) line = "\r" + line.substr(0, columns - 1) + "\x1b[K";
    out << line << (columns == 0 || done >= total ? "\n" : "") << std::flush;
  };
}

}  // namespace graphfit
