#include "memory/host.h"

#include <malloc.h>
#include <unistd.h>

#include <fstream>

#include "core/control_groups.h"
#include "core/text.h"

namespace graphfit {
namespace {

/// The number after `key` in a file of "key number [kB]" lines, in bytes. An empty key reads a file of one number.
std::optional<int64_t> read_statistic(const std::filesystem::path& file, std::string_view key = "") {
  std::ifstream stream(file);
  for (std::string line; std::getline(stream, line);) {
    if (!line.starts_with(key)) continue;
    const std::string_view rest = trim(std::string_view(line).substr(key.size()));
    const auto number = parse_integer(rest.substr(0, rest.find(' ')));
    return number && rest.ends_with("kB") ? *number * 1024 : number;
  }
  return std::nullopt;
}

struct CgroupFiles {
  std::vector<std::pair<const char*, const char*>> limits;  ///< a file, and a key in it
  const char* usage;
  std::vector<const char*> reclaimable;
};

void apply_cgroup(HostMemory& memory, const std::filesystem::path& folder, const CgroupFiles& files) {
  for (const auto& [name, line] : files.limits) {
    const auto limit = read_statistic(folder / name, line);
    if (!limit) continue;
    int64_t usage = read_statistic(folder / files.usage).value_or(0);
    for (const char* key : files.reclaimable) usage -= read_statistic(folder / "memory.stat", key).value_or(0);
    if (*limit < memory.capacity.total) memory.cgroup_limit = memory.capacity.total = *limit;
    memory.capacity.free = std::clamp<int64_t>(*limit - std::max<int64_t>(usage, 0), 0, memory.capacity.free);
  }
}

}  // namespace

HostMemory host_memory(const std::filesystem::path& root) {
  const int64_t page = sysconf(_SC_PAGESIZE);
  HostMemory memory{{read_statistic(root / "proc/meminfo", "MemTotal:").value_or(sysconf(_SC_PHYS_PAGES) * page),
                     read_statistic(root / "proc/meminfo", "MemAvailable:").value_or(sysconf(_SC_AVPHYS_PAGES) * page)},
                    std::nullopt};
  const CgroupFiles version2{
      {{"memory.max", ""}, {"memory.high", ""}}, "memory.current", {"inactive_file ", "active_file "}};
  // The second limit is that of ancestors which a container cannot see.
  const CgroupFiles version1{{{"memory.limit_in_bytes", ""}, {"memory.stat", "hierarchical_memory_limit "}},
                             "memory.usage_in_bytes",
                             {"total_inactive_file ", "total_active_file "}};
  for (const auto& [folder, version] : control_groups("memory", root))
    apply_cgroup(memory, folder, version == 2 ? version2 : version1);
  return memory;
}

std::vector<Holder> host_holders(const std::filesystem::path& root) {
  const int64_t noticeable = host_memory(root).capacity.total / 100;
  std::vector<Holder> holders;
  std::error_code unreadable;
  for (const auto& entry : std::filesystem::directory_iterator(root / "proc", unreadable)) {
    const auto pid = parse_integer(entry.path().filename().string());
    if (!pid || *pid == getpid()) continue;
    const auto bytes = read_statistic(entry.path() / "status", "RssAnon:");
    if (bytes >= noticeable) holders.push_back({*pid, process_name(*pid, root), bytes});
  }
  return holders;
}

std::string process_name(int64_t pid, const std::filesystem::path& root) {
  std::ifstream stream(root / "proc" / std::to_string(pid) / "comm");
  std::string name;
  return std::getline(stream, name) ? name : "unknown";
}

int64_t resident_bytes() { return read_statistic("/proc/self/status", "VmRSS:").value_or(0); }

int64_t anonymous_bytes() { return read_statistic("/proc/self/status", "RssAnon:").value_or(0); }

int64_t heap_bytes() {
  const struct mallinfo2 heap = mallinfo2();
  return static_cast<int64_t>(heap.uordblks + heap.hblkhd);
}

}  // namespace graphfit
