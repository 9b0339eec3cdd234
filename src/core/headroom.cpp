#include "core/headroom.h"

#include <unistd.h>

#include <algorithm>
#include <utility>

#include "core/fail.h"
#include "graphfit/core/bytes.h"

namespace graphfit {
namespace {

thread_local const Headroom* current_headroom = nullptr;

Headroom whole_machine() {
  const int64_t bytes = sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE);
  return {bytes, "this machine has " + format_bytes(bytes)};
}

}  // namespace

Headroom Headroom::current() { return current_headroom != nullptr ? *current_headroom : whole_machine(); }

const Headroom* Headroom::switch_to(const Headroom* headroom) { return std::exchange(current_headroom, headroom); }

void check_headroom(double bytes, std::string_view key, std::string_view what, std::string_view way_out) {
  const Headroom room = Headroom::current();
  if (bytes <= static_cast<double>(room.bytes)) return;
  fail<DoesNotFit>("{}: {} would take at least {}, but {}. {}.", key, what,
                   format_bytes(static_cast<int64_t>(std::min(bytes, 0x1p62))), room.reason, way_out);
}

}  // namespace graphfit
