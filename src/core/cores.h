#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>

namespace graphfit {

/// The tightest CPU quota of this process's control groups, in cores and rounded up. `root` stands for "/".
std::optional<int64_t> cpu_quota(const std::filesystem::path& root = "/");

/// The cores that this process may run on, within that quota.
int64_t usable_cores();

/// Lowers LibTorch's threads to a share of those cores, unless OMP_NUM_THREADS names their number.
void fit_threads_to_cores(int64_t sharers = 1);

}  // namespace graphfit
