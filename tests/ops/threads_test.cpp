#include "core/threads.h"

#include <ATen/Parallel.h>

#include <latch>
#include <thread>

#include "core/cores.h"
#include "core/thread_pool.h"
#include "support/checks.h"
#include "support/files.h"

namespace graphfit::test {
namespace {

/// With more threads than most machines that run this have cores, so that some lose theirs in the middle of a task.
ThreadPool& crowded_pool() {
  static auto* const pool = new ThreadPool(6);
  return *pool;
}

/// A pool that has waited long for a worker rests for a while.
void run_on_pool(int64_t tasks, int64_t threads, ThreadPool::Work work) {
  while (!crowded_pool().try_run(tasks, threads, work)) std::this_thread::sleep_for(std::chrono::milliseconds(1));
}

TEST(Threads, RunEachTaskOnceForSeveralCallers) {
  const auto call = [](uint64_t seed) {
    RandomStream random{RandomKey(seed)};
    for (int round = 0; round < 2000; ++round) {
      std::vector<int> runs(1 + random.below(40));
      const auto count = [&](int64_t task) { ++runs[task]; };
      if (!crowded_pool().try_run(std::ssize(runs), 2 + random.below(5), count)) share_tasks(std::ssize(runs), count);
      ASSERT_EQ(std::ranges::count(runs, 1), std::ssize(runs));
    }
  };
  const std::jthread other(call, 1);
  call(2);
}

TEST(Threads, AllTakePart) {
  std::latch all_have_begun(4);
  std::vector<std::thread::id> threads(4);
  run_on_pool(4, 4, [&](int64_t task) {
    all_have_begun.arrive_and_wait();
    threads[task] = std::this_thread::get_id();
  });
  EXPECT_EQ(std::set(threads.begin(), threads.end()).size(), 4);
}

TEST(Threads, TheCallerDoesTheShareOfWorkersThatHaveNoCore) {
  crowded_pool().lend_cores(5);
  std::vector<std::thread::id> threads(12);
  run_on_pool(12, 6, [&](int64_t task) { threads[task] = std::this_thread::get_id(); });
  crowded_pool().lend_cores(-5);
  EXPECT_THAT(threads, ::testing::Each(std::this_thread::get_id()));
}

TEST(Threads, AWorkerJoinsAnOpWhenItGetsItsCoreBack) {
  crowded_pool().lend_cores(5);
  std::latch both_have_begun(2);
  std::vector<std::thread::id> threads(2);
  run_on_pool(2, 2, [&](int64_t task) {
    if (task == 0) crowded_pool().lend_cores(-5);
    both_have_begun.arrive_and_wait();
    threads[task] = std::this_thread::get_id();
  });
  EXPECT_NE(threads[0], threads[1]);
}

TEST(Threads, AWorkersExceptionReachesTheCallerAndThePoolGoesOn) {
  std::latch both_have_begun(2);
  const auto fails = [&](int64_t task) {
    both_have_begun.arrive_and_wait();
    if (task == 1) throw InputError("the second task");
  };
  EXPECT_EQ(error_of([&] { run_on_pool(2, 2, fails); }), "the second task");
  std::atomic<int> runs = 0;
  run_on_pool(9, 3, [&](int64_t /*task*/) { ++runs; });
  EXPECT_EQ(runs, 9);
}

TEST(Threads, RangesCoverAllOnceAndMayNest) {
  for (const int64_t count : {0, 1, 19, 20, 1001}) {
    std::vector<int> visits(count);
    share_range(count, 10, [&](int64_t first, int64_t end) {
      EXPECT_GE(end - first, std::min<int64_t>(count, 10));
      share_tasks(end - first, [&](int64_t task) { ++visits[first + task]; });
    });
    EXPECT_EQ(std::ranges::count(visits, 1), count);
  }
}

TEST(Threads, ShortOpsOfLibTorchStayOnOneWhileOursAreShared) {
  const int usual = at::get_num_threads();
  at::set_num_threads(64);
  const int64_t ours = op_threads();
  EXPECT_EQ(ours, std::min<int64_t>(usable_cores(), 64));
  {
    const ShortTorchOps too_large(1 << 30);
    EXPECT_EQ(at::get_num_threads(), 64);
    const ShortTorchOps alone(1000);
    const ShortTorchOps again(1000);
    EXPECT_EQ(at::get_num_threads(), 1);
    EXPECT_EQ(op_threads(), ours);
  }
  EXPECT_EQ(at::get_num_threads(), 64);
  at::set_num_threads(usual);
}

TEST(Threads, AContainersQuotaIsTheTightestOfItsGroups) {
  const auto quota = [](const Files& files) { return cpu_quota(Scratch(files).path()); };
  EXPECT_EQ(quota({}), std::nullopt);
  EXPECT_EQ(quota({{"proc/self/cgroup", "0::/\n"}, {"sys/fs/cgroup/cpu.max", "max 100000\n"}}), std::nullopt);
  EXPECT_EQ(quota({{"proc/self/cgroup", "0::/pod/job\n"},
                   {"sys/fs/cgroup/pod/job/cpu.max", "800000 100000\n"},
                   {"sys/fs/cgroup/pod/cpu.max", "250000 100000\n"}}),
            3);
  const auto of_version_1 = [&](const std::string& microseconds) {
    return quota({{"proc/self/cgroup", "5:cpuset:/\n4:cpu,cpuacct:/docker/abc\n"},
                  {"sys/fs/cgroup/cpu/cpu.cfs_quota_us", microseconds},
                  {"sys/fs/cgroup/cpu/cpu.cfs_period_us", "100000\n"}});
  };
  EXPECT_EQ(of_version_1("50000\n"), 1);
  EXPECT_EQ(of_version_1("-1\n"), std::nullopt);
}

}  // namespace
}  // namespace graphfit::test
