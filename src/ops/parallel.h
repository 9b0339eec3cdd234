#pragma once

#include <ATen/Parallel.h>

#include <algorithm>
#include <atomic>

namespace graphfit {

/// Calls `work(task)` for 0 to before `tasks`. Each thread takes the next task when it has finished one.
template <class Work>
void share_tasks(int64_t tasks, const Work& work) {
  if (tasks == 1) return work(0);
  std::atomic<int64_t> next = 0;
  at::parallel_for(0, std::min<int64_t>(tasks, at::get_num_threads()), 1, [&](int64_t /*first*/, int64_t /*end*/) {
    for (int64_t task = next++; task < tasks; task = next++) work(task);
  });
}

}  // namespace graphfit
