#include "app/doctor.h"
#include "exec/budget/ledger.h"
#include "memory/arena.h"
#include "memory/gpu_memory.h"
#include "memory/host.h"
#include "memory/nvml.h"
#include "support/checks.h"
#include "support/files.h"
#include "support/graphs.h"

namespace graphfit::test {
namespace {

constexpr int64_t gib = int64_t{1} << 30;

/// A card of 22 GiB.
class FakeGpu : public Gpu {
 public:
  explicit FakeGpu(int64_t others) : others_(others) {}

  int index() const override { return 0; }
  std::string model() const override { return "Fake, sm_90"; }
  std::string uuid() const override { return "fake"; }
  int64_t blas_workspace_bytes() const override { return 0; }
  Capacity capacity() const override { return {22 * gib, 22 * gib - others_ - now.reserved}; }
  std::vector<Holder> other_holders() const override {
    return others_ == 0 ? std::vector<Holder>{} : std::vector<Holder>{{4242, "python", others_}};
  }
  void start_allocator() override {}
  Statistics statistics() const override { return now; }
  void reset_peaks() override { now = {now.allocated, now.allocated, now.reserved, now.reserved}; }
  void empty_cache() override { now.reserved = now.allocated; }
  void set_memory_fraction(double value) override { fraction = value; }

  /// As the caching allocator computes it.
  int64_t cap() const { return static_cast<int64_t>(fraction * 22 * gib); }

  Statistics now;
  double fraction = 1;

 private:
  int64_t others_;
};

/// Reports the arena's tensors as its own, so that a real model can be measured on it.
class MirrorGpu final : public FakeGpu {
 public:
  using FakeGpu::FakeGpu;
  Statistics statistics() const override {
    const int64_t peak = installed_arena()->take_peak_used();
    peak_ = std::max(peak_, peak);
    return {installed_arena()->used(), peak_, installed_arena()->used(), peak_};
  }
  void reset_peaks() override { peak_ = 0; }

 private:
  mutable int64_t peak_ = 0;
};

TEST(FakeDevice, AutoAndPercentagesTakeFromWhatIsFreeAndWhatWeHold) {
  const auto gpu = std::make_shared<FakeGpu>(12 * gib);
  gpu->now.reserved = 2 * gib;
  const GpuMemory memory(gpu);
  const int64_t available = 10 * gib - gib / 4;
  EXPECT_NEAR(resolve_budget({}, memory).bytes, 0.9 * available, 1);
  EXPECT_EQ(resolve_budget("50%", memory).bytes, available / 2);
  EXPECT_EQ(resolve_budget("4GiB", memory).bytes, 4 * gib);
}

TEST(FakeDevice, ABudgetAboveWhatIsFreeIsLoweredAndTheHolderNamed) {
  const Warnings warnings;
  EXPECT_EQ(resolve_budget("8GiB", GpuMemory(std::make_shared<FakeGpu>(21 * gib))).bytes, 3 * gib / 4);
  EXPECT_THAT(warnings.text(),
              Mentions("1.00 GiB free of 22.0 GiB", "process 4242 (python) holds 21.0 GiB", "Using 768 MiB"));
  EXPECT_THAT(error_of<DoesNotFit>([] { GpuMemory(std::make_shared<FakeGpu>(22 * gib)); }),
              Mentions("0 B free", "process 4242"));
}

TEST(FakeDevice, TheAllocatorsCapIsNeverAboveTheBudgetAndNeverOff) {
  const auto gpu = std::make_shared<FakeGpu>(0);
  GpuMemory memory(gpu);
  RandomStream random{RandomKey(0)};
  for (int i = 0; i < 1000; ++i) {
    const int64_t budget = i == 0 ? 22 * gib : gib + random.below(21 * gib);
    const MemoryCap cap(memory, budget);
    ASSERT_LT(gpu->fraction, 1);
    ASSERT_LE(gpu->cap() + GpuMemory::page_bytes, budget);
    ASSERT_GE(gpu->cap() + GpuMemory::page_bytes, budget - 1);
    ASSERT_GE(memory.overhead().room_in(memory.overhead().needed_for(budget)), budget);
  }
  EXPECT_EQ(gpu->fraction, 1);
}

TEST(FakeDevice, TakingOnePeakKeepsTheOther) {
  const auto gpu = std::make_shared<FakeGpu>(0);
  GpuMemory memory(gpu);
  gpu->now = {1, 5, 2, 9};
  EXPECT_EQ(memory.take_peak_used(), 5);
  EXPECT_EQ(memory.take_peak_used(), 1);
  EXPECT_EQ(memory.take_peak_held(), 9);
  EXPECT_EQ(memory.take_peak_held(), 2);
}

TEST(FakeDevice, AJobIsRefusedByNameWhenAnotherProcessHolds21Of22GiB) {
  const PreparedData data = all_for_training(collection_of({{10, 20}, {2000, 90'000}, {50, 500}}));
  Runner runner(std::make_shared<Model>(model_of("edge_conv", 256, 3), data.shape), Objective(CrossEntropyLoss()), 0);
  const auto refusal = [&](int64_t others) {
    GpuMemory memory(std::make_shared<MirrorGpu>(others));
    return explain_refusal(plan_memory(runner, memory, {{data.train}}, {}), memory);
  };
  EXPECT_EQ(refusal(0), "");
  EXPECT_THAT(refusal(21 * gib), Mentions("graph 1 (2000 nodes, 90000 edges) needs",
                                          "process 4242 (python) holds 21.0 GiB", "batch.oversize to stream or skip"));
}

TEST(FakeDevice, DoctorSaysWhoHoldsTheCardOrWhyThereIsNone) {
  const Json busy = examine({"CUDA 13.0", {std::make_shared<FakeGpu>(21 * gib)}, ""});
  EXPECT_EQ(busy["devices"][1]["free_bytes"], gib);
  EXPECT_THAT(format_examination(busy), Mentions("CUDA 13.0; usable", "Fake, sm_90; 1.00 GiB free of 22.0 GiB",
                                                 "process 4242 (python) holds 21.0 GiB"));
  EXPECT_THAT(format_examination(examine({"CUDA 13.0", {std::make_shared<FakeGpu>(22 * gib - (30 << 20))}, ""})),
              HasSubstr("30.0 MiB free"));
  EXPECT_THAT(format_examination(examine({"", {}, "it was built without"})),
              HasSubstr("not usable: it was built without"));
}

TEST(FakeDevice, NvmlListsOtherProcessesAndIsOptional) {
  const Nvml nvml(program_path("libfake_nvml.so"));
  EXPECT_EQ(nvml.capacity("0000:01:00.0")->free, gib);
  EXPECT_EQ(describe_holders(nvml.other_holders("0000:01:00.0")),
            "process 1 (" + process_name(1) + ") holds 21.0 GiB, process 999999999 (unknown) holds an unknown amount");
  EXPECT_THAT(nvml.other_holders("0000:02:00.0"), IsEmpty());
  EXPECT_FALSE(Nvml("libabsent.so").capacity("0000:01:00.0"));
}

TEST(Devices, ANameMayHaveSpacesAndAGpuNeverFallsBack) {
  EXPECT_TRUE(choose_device(" CPU").is_cpu());
  if (why_no_gpu().empty()) {
    EXPECT_EQ(choose_device("cuda: 0").str(), "cuda:0");
  } else {
    EXPECT_THAT(error_of([] { choose_device("cuda: 0"); }), HasSubstr(why_no_gpu()));
    EXPECT_TRUE(choose_device("auto").is_cpu());
  }
}

TEST(Devices, TheTightestControlGroupLimitsTheHost) {
  const std::string meminfo = "MemTotal:       16777216 kB\nMemAvailable:    8388608 kB\n";
  const auto capacity = [&](Files files) {
    files["proc/meminfo"] = meminfo;
    const Capacity found = host_memory(Scratch(files).path()).capacity;
    return std::pair(found.total / gib, found.free / gib);
  };
  const auto bytes = [](int64_t gibibytes) { return std::to_string(gibibytes * gib) + "\n"; };
  using Expected = std::pair<int64_t, int64_t>;
  EXPECT_EQ(capacity({}), Expected(16, 8));
  EXPECT_EQ(capacity({{"proc/self/cgroup", "0::/job/step\n"},
                      {"sys/fs/cgroup/job/step/memory.max", "max\n"},
                      {"sys/fs/cgroup/job/memory.max", bytes(6)},
                      {"sys/fs/cgroup/job/memory.current", bytes(4)},
                      {"sys/fs/cgroup/job/memory.stat", "anon 5\ninactive_file " + bytes(1)}}),
            Expected(6, 3));
  EXPECT_EQ(capacity({{"proc/self/cgroup", "4:cpu,memory:/docker/abc\n"},
                      {"sys/fs/cgroup/memory/memory.limit_in_bytes", bytes(2)},
                      {"sys/fs/cgroup/memory/memory.usage_in_bytes", bytes(1)}}),
            Expected(2, 1));
  // On ECS the limit is the task's, whose group the container cannot see.
  EXPECT_EQ(capacity({{"proc/self/cgroup", "4:memory:/ecs/task/container\n"},
                      {"sys/fs/cgroup/memory/memory.limit_in_bytes", "9223372036854771712\n"},
                      {"sys/fs/cgroup/memory/memory.stat", "cache 0\nhierarchical_memory_limit " + bytes(3)},
                      {"sys/fs/cgroup/memory/memory.usage_in_bytes", bytes(1)}}),
            Expected(3, 2));
  const Scratch root(
      {{"proc/meminfo", meminfo}, {"proc/0/status", "RssAnon:\t 4194304 kB\n"}, {"proc/0/comm", "java\n"}});
  EXPECT_EQ(describe_holders(host_holders(root.path())), "process 0 (java) holds 4.00 GiB");
}

}  // namespace
}  // namespace graphfit::test
