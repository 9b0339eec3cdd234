#include "core/threads.h"

#include <ATen/Parallel.h>
#include <omp.h>

#include <algorithm>
#include <atomic>

#include "core/thread_pool.h"

namespace graphfit {
namespace {

thread_local int threads_of_torch = 0;  // while `ShortTorchOps` hides them
thread_local bool works_in_background = false;
std::atomic<bool> shares_torchs_threads = false;
std::atomic<int64_t> leading_engines = 0;

}  // namespace

int64_t op_threads() {
  if (works_in_background || omp_in_parallel() != 0) return 1;
  return std::min<int64_t>(threads_of_torch > 0 ? threads_of_torch : at::get_num_threads(),
                           ThreadPool::of_process().cores());
}

void share_tasks(int64_t tasks, c10::function_ref<void(int64_t)> work) {
  const int64_t threads = tasks > 1 ? std::min(tasks, op_threads()) : 1;
  if (threads > 1 && shares_torchs_threads && leading_engines == 0) {
    std::atomic<int64_t> next = 0;
    std::exception_ptr failure;
    // Not at::parallel_for, which `ShortTorchOps` keeps on one thread.
#pragma omp parallel num_threads(threads)
    try {
      for (int64_t task = next++; task < tasks; task = next++) work(task);
    } catch (...) {
#pragma omp critical
      failure = std::current_exception();
    }
    if (failure) std::rethrow_exception(failure);
    return;
  }
  if (threads > 1 && ThreadPool::of_process().try_run(tasks, threads, work)) return;
  for (int64_t task = 0; task < tasks; ++task) work(task);
}

void share_range(int64_t count, int64_t least, c10::function_ref<void(int64_t, int64_t)> work) {
  constexpr int64_t parts_per_thread = 8;
  if (count < 2 * least) return work(0, count);
  const int64_t threads = std::min(count / least, op_threads());
  const int64_t parts = threads == 1 ? 1 : threads * std::min(count / least / threads, parts_per_thread);
  share_tasks(parts, [&](int64_t part) { work(count * part / parts, count * (part + 1) / parts); });
}

void share_torchs_threads() { shares_torchs_threads = true; }

EngineLeads::EngineLeads() { ++leading_engines; }

EngineLeads::~EngineLeads() { --leading_engines; }

ShortTorchOps::ShortTorchOps(int64_t elements) {
  constexpr int64_t most_elements = 1 << 20;
  if (elements > most_elements || at::get_num_threads() == 1) return;
  threads_of_torch = threads_ = at::get_num_threads();
  omp_set_num_threads(1);  // at::set_num_threads would also rebuild a pool and clear caches
}

ShortTorchOps::~ShortTorchOps() {
  if (threads_ == 0) return;
  omp_set_num_threads(threads_);
  threads_of_torch = 0;
}

BackgroundWork::BackgroundWork(bool is_beside, int64_t cores) : cores_(is_beside ? cores : 0) {
  if (cores_ == 0) return;
  works_in_background = true;
  ThreadPool::of_process().lend_cores(cores_);
}

BackgroundWork::~BackgroundWork() {
  if (cores_ == 0) return;
  ThreadPool::of_process().lend_cores(-cores_);
  works_in_background = false;
}

}  // namespace graphfit
