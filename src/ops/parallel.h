#pragma once

#include <ATen/Parallel.h>

#include <algorithm>
#include <atomic>

namespace graphfit {

/// Calls `work(task)` for 0 to before `tasks`. Each thread takes the next task when it has finished one. Its first
/// is always the same, so that from one small op to the next its rows stay in its own cache.
template <class Work>
void share_tasks(int64_t tasks, const Work& work) {
  if (tasks == 1) return work(0);
  const int64_t threads = std::min<int64_t>(tasks, at::get_num_threads());
  std::atomic<int64_t> next = threads;
  at::parallel_for(0, threads, 1, [&](int64_t first, int64_t end) {
    for (int64_t task = first; task < end; ++task) work(task);
    for (int64_t task = next++; task < tasks; task = next++) work(task);
  });
}

}  // namespace graphfit
