#include "core/cores.h"

#include <ATen/Parallel.h>
#include <omp.h>

#include <algorithm>
#include <fstream>

#include "core/control_groups.h"
#include "core/environment.h"

namespace graphfit {

std::optional<int64_t> cpu_quota(const std::filesystem::path& root) {
  std::optional<int64_t> least;
  for (const auto& [folder, version] : control_groups("cpu", root)) {
    int64_t quota = 0;  // "max" and -1 mean none
    int64_t period = 0;
    if (version == 2) {
      std::ifstream(folder / "cpu.max") >> quota >> period;
    } else {
      std::ifstream(folder / "cpu.cfs_quota_us") >> quota;
      std::ifstream(folder / "cpu.cfs_period_us") >> period;
    }
    if (quota > 0 && period > 0) least = std::min(least.value_or(INT64_MAX), (quota + period - 1) / period);
  }
  return least;
}

int64_t usable_cores() { return std::min<int64_t>(omp_get_num_procs(), cpu_quota().value_or(INT64_MAX)); }

void fit_threads_to_cores(int64_t sharers) {
  const int64_t share = std::max<int64_t>(usable_cores() / sharers, 1);
  if (!environment("OMP_NUM_THREADS") && share < at::get_num_threads()) at::set_num_threads(static_cast<int>(share));
}

}  // namespace graphfit
