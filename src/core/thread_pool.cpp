#include "core/thread_pool.h"

#include <omp.h>

#include <algorithm>
#include <optional>
#include <thread>
#include <utility>

#include "core/cores.h"

namespace graphfit {
namespace {

constexpr uint64_t one_at_the_back = uint64_t{1} << 32U;

bool has_tasks(uint64_t range) { return range % one_at_the_back < range / one_at_the_back; }

std::optional<int64_t> claim(std::atomic<uint64_t>& tasks, bool from_front) {
  for (uint64_t range = tasks.load(); has_tasks(range);) {
    if (tasks.compare_exchange_weak(range, from_front ? range + 1 : range - one_at_the_back))
      return from_front ? range % one_at_the_back : range / one_at_the_back - 1;
  }
  return std::nullopt;
}

/// Waking a thread takes as long as a short op, so a wait starts awake. It offers its core to others all the while.
template <class Condition>
bool holds_soon(const Condition& condition) {
  constexpr std::chrono::microseconds patience{1000};
  constexpr std::chrono::microseconds between_offers{15};
  const auto start = std::chrono::steady_clock::now();
  for (auto offered = start; !condition();) {
    const auto now = std::chrono::steady_clock::now();
    if (now - start > patience) return false;
    if (now - offered < between_offers) continue;
    std::this_thread::yield();
    offered = now;
  }
  return true;
}

}  // namespace

ThreadPool& ThreadPool::of_process() {
  static auto* const pool = new ThreadPool(usable_cores());
  return *pool;
}

void ThreadPool::lend_cores(int64_t count) {
  lent_cores_ += count;
  for (int64_t seat = 1; count < 0 && seat < threads_ && has_core(seat); ++seat) seats_[seat].wake();
}

// The workers are a team of OpenMP, whose first thread only waits for the others. Its runtime so binds them as it does
// its own, and counts them: with more threads than cores, those of LibTorch no longer spin for milliseconds after an
// op.
void ThreadPool::start_workers(int64_t threads) {
  if (threads <= started_) return;
  std::thread([this, first = started_, threads] {
#pragma omp parallel num_threads(threads - first + 1)
    if (omp_get_thread_num() > 0) serve(first + omp_get_thread_num() - 1);
  }).detach();
  started_ = threads;
}

void ThreadPool::serve(int64_t seat) {
  Seat& own = seats_[seat];
  const auto is_called = [&] { return has_tasks(own.tasks) && has_core(seat); };
  while (true) {
    if (!has_core(seat) || !holds_soon([&] { return is_called() || !has_core(seat); })) {
      own.is_asleep = 1;
      if (!is_called()) own.is_asleep.wait(1);
      own.is_asleep = 0;
    }
    if (!has_core(seat)) continue;
    if (const int done = take_tasks(seat); done > 0 && unfinished_.fetch_sub(done) == done) unfinished_.notify_one();
  }
}

int ThreadPool::take_tasks(int64_t seat) {
  int done = 0;
  const int64_t threads = threads_;
  for (int64_t distance = 0; distance < threads && seat < threads; ++distance) {
    while (const auto task = claim(seats_[(seat + distance) % threads].tasks, /*from_front=*/distance == 0)) {
      try {
        if (!has_failed_) (*work_)(*task);
      } catch (...) {
        if (!has_failed_.exchange(true)) failure_ = std::current_exception();
      }
      ++done;
    }
  }
  return done;
}

// A worker that loses its core in the middle of a task costs the caller a time slice. Beside long ops that is little.
// Short ones are then faster alone, so the pool rests for many times what was lost.
void ThreadPool::wait_for_workers(Clock::duration own_time) {
  constexpr int rest_for_each_loss = 16;
  constexpr std::chrono::milliseconds longest_rest{100};
  const auto start = Clock::now();
  holds_soon([&] { return unfinished_ == 0; });
  for (int left = unfinished_; left > 0; left = unfinished_) unfinished_.wait(left);
  const auto lost = Clock::now() - start;
  if (lost > 2 * own_time && lost > std::chrono::milliseconds(1))
    rests_until_ = start + lost + std::min<Clock::duration>(rest_for_each_loss * lost, longest_rest);
}

bool ThreadPool::try_run(int64_t tasks, int64_t threads, Work work) {
  if (tasks > INT32_MAX || has_caller_.exchange(true)) return false;
  const auto start = Clock::now();
  if (start < rests_until_) return has_caller_ = false;
  start_workers(threads);
  work_ = &work;
  threads_ = threads;
  unfinished_ = static_cast<int>(tasks);
  for (int64_t seat = threads - 1; seat >= 0; --seat) {
    Seat& own = seats_[seat];
    own.tasks = tasks * seat / threads + tasks * (seat + 1) / threads * one_at_the_back;
    if (has_core(seat)) own.wake();
  }
  if (const int done = take_tasks(0); unfinished_.fetch_sub(done) > done) wait_for_workers(Clock::now() - start);
  const std::exception_ptr failure = std::exchange(failure_, nullptr);
  has_failed_ = false;
  has_caller_ = false;
  if (failure) std::rethrow_exception(failure);
  return true;
}

}  // namespace graphfit
