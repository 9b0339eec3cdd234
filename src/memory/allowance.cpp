#include "memory/allowance.h"

#include "core/fail.h"
#include "graphfit/core/bytes.h"
#include "ranks/collectives.h"

namespace graphfit {

namespace {

/// This rank's part of what the ranks on its device could hold together.
int64_t equal_share(const DeviceMemory& memory, const std::vector<int64_t>& sharers) {
  wait_for_ranks();  // each has made its long-lived tensors
  std::vector<Message> ranks = gather_to_all(Message().put(memory.capacity().free).put(memory.held()));
  int64_t free = INT64_MAX;
  int64_t held = 0;
  for (const int64_t rank : sharers) {
    free = std::min(free, ranks[rank].take<int64_t>());
    held += ranks[rank].take<int64_t>();
  }
  return (std::max<int64_t>(free - std::ssize(sharers) * memory.outside_bytes(), 0) + held) / std::ssize(sharers);
}

}  // namespace

Allowance resolve_budget(const BudgetSize& size, const DeviceMemory& memory, std::optional<int64_t> earlier_bytes) {
  const std::vector<int64_t> sharers = ranks_sharing(memory.identity());
  const int64_t available = equal_share(memory, sharers);
  const std::string to_whom = sharers.size() > 1 ? fmt::format(" to each of {} ranks", sharers.size()) : "";
  if (const auto bytes = size.bytes()) {
    if (*bytes <= available) return {*bytes, available, "memory.budget"};
    warn(fmt::format("memory.budget is {}, but {} Using {}.", format_bytes(*bytes), describe_shortage(memory),
                     format_bytes(available)));
    return {available, available, "all that is available" + to_whom};
  }
  if (earlier_bytes && *earlier_bytes <= available)
    return {*earlier_bytes, available, size.text() + ", as the run had it"};
  const double share = size.share().value_or(automatic_share);
  return {static_cast<int64_t>(share * static_cast<double>(available)), available,
          fmt::format("{}{:g}% of the {} available{}", size.is_auto() ? "auto: " : "", 100 * share,
                      format_bytes(available), to_whom)};
}

}  // namespace graphfit
