#pragma once

#include <c10/util/FunctionRef.h>

#include <atomic>
#include <chrono>
#include <cstdint>
#include <exception>
#include <vector>

namespace graphfit {

/// Workers that help one caller at a time. They are started when first needed, and last as long as the process.
class ThreadPool {
 public:
  using Work = c10::function_ref<void(int64_t)>;

  /// With a thread for each of `usable_cores`.
  static ThreadPool& of_process();

  /// It must never be destroyed.
  explicit ThreadPool(int64_t cores) : seats_(cores) {}

  int64_t cores() const { return std::ssize(seats_); }
  /// To threads outside the pool. As many workers stand aside until a negative count takes the cores back.
  void lend_cores(int64_t count);

  /// Returns false, and does nothing, if the pool has another caller or is resting.
  bool try_run(int64_t tasks, int64_t threads, Work work);

 private:
  using Clock = std::chrono::steady_clock;

  /// The caller has the first.
  struct alignas(64) Seat {
    /// The first unclaimed task in the low half, and the end in the high half. Its owner takes from the front, and
    /// the others from the back.
    std::atomic<uint64_t> tasks = 0;
    std::atomic<int> is_asleep = 0;

    void wake() {
      if (is_asleep == 1 && is_asleep.exchange(0) == 1) is_asleep.notify_one();
    }
  };

  bool has_core(int64_t seat) const { return seat < cores() - lent_cores_; }
  void start_workers(int64_t threads);
  [[noreturn]] void serve(int64_t seat);
  /// Runs tasks until all have been claimed, and returns how many.
  int take_tasks(int64_t seat);
  void wait_for_workers(Clock::duration own_time);

  std::vector<Seat> seats_;
  std::atomic<int64_t> lent_cores_ = 0;
  std::atomic<bool> has_caller_ = false;
  int64_t started_ = 1;
  Clock::time_point rests_until_;

  alignas(64) const Work* work_ = nullptr;  // read only with a task in hand, which keeps the caller waiting
  std::atomic<int64_t> threads_ = 0;
  std::atomic<int> unfinished_ = 0;
  std::atomic<bool> has_failed_ = false;
  std::exception_ptr failure_;
};

}  // namespace graphfit
