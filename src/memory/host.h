#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "memory/device_memory.h"

namespace graphfit {

struct HostMemory {
  Capacity capacity;  ///< of the machine or of the tightest control group, whichever is less
  std::optional<int64_t> cgroup_limit;
};

// `root` stands for "/".

/// Memory that the kernel can reclaim, such as cached files, counts as free.
HostMemory host_memory(const std::filesystem::path& root = "/");
/// The other processes that hold at least 1% of the memory.
std::vector<Holder> host_holders(const std::filesystem::path& root = "/");
/// "unknown" for a process that cannot be seen, as from inside a container.
std::string process_name(int64_t pid, const std::filesystem::path& root = "/");

/// This process's resident memory, code and mapped files included.
int64_t resident_bytes();
/// The part of that which belongs to no file, and so which the system cannot take back.
int64_t anonymous_bytes();
/// In use on the ordinary heap.
int64_t heap_bytes();

}  // namespace graphfit
