#pragma once

#include <c10/util/FunctionRef.h>

#include <cstdint>

// graphfit's own ops share their work through a pool that waits for tasks and never for threads. The caller takes
// whatever no worker has begun, so a worker that has no core holds nobody up.
namespace graphfit {

/// How many threads would share an op now: LibTorch's number, within the cores that the process may use. No result may
/// depend on it.
int64_t op_threads();

/// Calls `work(task)` for 0 to before `tasks`, and rethrows the first exception. Each thread starts on a range of its
/// own, the same from one op to the next, so that its rows stay in its cache. A task should make no tensor.
void share_tasks(int64_t tasks, c10::function_ref<void(int64_t)> work);

/// Calls `work(first, end)` on parts of 0 to before `count`, each of at least `least` unless it is the only one.
void share_range(int64_t count, int64_t least, c10::function_ref<void(int64_t, int64_t)> work);

/// For a process whose work is mostly LibTorch's ops: graphfit's then run on the same team of threads, and the pool is
/// never started. Beside the pool's workers, that team would sleep after each op, which can triple a small step's time.
void share_torchs_threads();

/// While any lives, such a process uses the pool after all: PyTorch's threads then sleep, and the pool is quicker to
/// wake.
class EngineLeads {
 public:
  EngineLeads();
  EngineLeads(const EngineLeads&) = delete;
  EngineLeads& operator=(const EngineLeads&) = delete;
  ~EngineLeads();
};

/// While it lives, LibTorch's ops stay on this thread, and graphfit's are still shared. An op of LibTorch waits for
/// every thread of its team, which on a busy machine takes far longer than a short op.
class ShortTorchOps {
 public:
  /// With too many `elements` in a tensor for that, it does nothing.
  explicit ShortTorchOps(int64_t elements);
  ShortTorchOps(const ShortTorchOps&) = delete;
  ShortTorchOps& operator=(const ShortTorchOps&) = delete;
  ~ShortTorchOps();

 private:
  int threads_ = 0;  // to put back
};

/// While it lives, this thread works beside the training thread: the pool leaves it `cores`, and shares none of its
/// ops.
class BackgroundWork {
 public:
  /// It does nothing unless `is_beside`.
  explicit BackgroundWork(bool is_beside, int64_t cores = 1);
  BackgroundWork(const BackgroundWork&) = delete;
  BackgroundWork& operator=(const BackgroundWork&) = delete;
  ~BackgroundWork();

 private:
  int64_t cores_;
};

}  // namespace graphfit
