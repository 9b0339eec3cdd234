#include "memory/arena.h"

#include <ATen/Parallel.h>
#include <sys/mman.h>
#include <unistd.h>

#include <cstring>

#include "memory/device_memory.h"
#include "support/checks.h"

#ifdef __SANITIZE_ADDRESS__
#include <sanitizer/asan_interface.h>
#endif

namespace graphfit::test {
namespace {

constexpr int64_t mib = 1 << 20;

/// What the kernel says is resident, not what the arena believes.
int64_t really_resident(void* start, size_t bytes) {
  const size_t page = sysconf(_SC_PAGESIZE);
  std::vector<unsigned char> pages(bytes / page);
  EXPECT_EQ(mincore(start, bytes, pages.data()), 0);
  return static_cast<int64_t>(page *
                              std::ranges::count_if(pages, [](unsigned char state) { return (state & 1U) != 0; }));
}

TEST(Arenas, PoisonWhatIsFreeUnderAddressSanitizer) {
#ifdef __SANITIZE_ADDRESS__
  Arena arena(1 << 24);
  auto* block = static_cast<char*>(arena.allocate(40));
  EXPECT_EQ(__asan_region_is_poisoned(block, 64), block + 40);
  arena.free(block);
  EXPECT_EQ(__asan_region_is_poisoned(block, 64), block);
#else
  GTEST_SKIP() << "needs a build with GRAPHFIT_SANITIZE";
#endif
}

TEST(Arenas, ReuseAndCoalesceFreeBlocks) {
  Arena arena(64 * mib);
  void* first = arena.allocate(3 * mib);
  void* second = arena.allocate(3 * mib);
  void* third = arena.allocate(2 * mib);
  const int64_t held = arena.held();
  for (void* block : {first, third, second}) arena.free(block);
  EXPECT_EQ(arena.used(), 0);
  EXPECT_EQ(arena.allocate(8 * mib), first);
  EXPECT_EQ(arena.held(), held);
  EXPECT_EQ(arena.take_peak_used(), 8 * mib);
}

TEST(Arenas, FragmentationNeverFailsARequestThatFits) {
  Arena arena(64 * mib);
  arena.set_limit(10 * mib);
  std::vector<void*> blocks(10);
  for (void*& block : blocks) block = arena.allocate(mib);
  EXPECT_EQ(arena.allocate(1), nullptr);
  for (size_t i = 0; i < blocks.size(); i += 2) arena.free(blocks[i]);
  EXPECT_NE(arena.allocate(5 * mib), nullptr);
  EXPECT_EQ(arena.take_peak_held(), 10 * mib);
}

TEST(Arenas, RandomUseKeepsContentsAndTheLimit) {
  constexpr int64_t limit = 9 * mib;
  const int64_t page = sysconf(_SC_PAGESIZE);
  for (uint64_t seed = 0; seed < 4; ++seed) {
    Arena arena(64 * mib);
    arena.set_limit(limit);
    void* start = arena.allocate(1);
    RandomStream random{RandomKey(seed)};
    std::vector<std::span<unsigned char>> live;
    for (int turn = 0; turn < 2000; ++turn) {
      const auto size = static_cast<int64_t>(std::exp2(22 * random.uniform()));
      auto* block = static_cast<unsigned char*>(arena.allocate(size));
      if (block != nullptr) {
        ASSERT_EQ(reinterpret_cast<uintptr_t>(block) % Arena::alignment, 0U);
        std::memset(block, static_cast<int>(size % 255 + 1), size);
        live.emplace_back(block, size);
      } else {
        ASSERT_GT(arena.used() + size + 2 * page * (std::ssize(live) + 2), limit) << "refused although it fits";
      }
      ASSERT_LE(arena.held(), limit);
      ASSERT_LE(really_resident(start, 64 * mib), arena.held());
      while (!live.empty() && random.below(block == nullptr ? 4 : 2) > 0) {
        std::swap(live[random.below(std::ssize(live))], live.back());
        ASSERT_EQ(std::ranges::count(live.back(), live.back().size() % 255 + 1), std::ssize(live.back()));
        arena.free(live.back().data());
        live.pop_back();
      }
    }
    for (const auto& block : live) arena.free(block.data());
    arena.release_cached();
    EXPECT_EQ(arena.held(), page);
  }
}

TEST(Arenas, ThreadsOfAnOpCountAsIfTheirPeaksFellTogether) {
  install_arena();
  Arena& arena = *installed_arena();
  const int64_t before = arena.used();
  arena.take_peak_used();
  std::mutex in_turn;
  int64_t threads = 0;
  at::parallel_for(0, 2, 1, [&](int64_t /*first*/, int64_t /*end*/) {
    const std::scoped_lock lock(in_turn);
    for (int again = 0; again < 3; ++again) at::empty({mib}, at::kByte);
    ++threads;
  });
  EXPECT_EQ(arena.take_peak_used() - before, threads * mib);
  at::empty({mib / 2}, at::kByte);
  EXPECT_EQ(arena.take_peak_used() - before, mib / 2);
}

TEST(Arenas, TensorsCountAndTheLowestCapHolds) {
  DeviceMemory& memory = *memory_of(at::kCPU);
  const int64_t before = memory.used();
  const Tensor held = at::empty({mib}, at::kByte);
  EXPECT_EQ(memory.used(), before + mib);
  {
    const MemoryCap low(memory, before + 4 * mib);
    const MemoryCap high(memory, before + 64 * mib);
    EXPECT_THAT(error_of<c10::OutOfMemoryError>([] { at::empty({8 * mib}, at::kByte); }),
                Mentions("8.00 MiB", "memory budget"));
  }
  EXPECT_NO_THROW(at::empty({80 * mib}, at::kByte));
  EXPECT_EQ(at::conv2d(at::ones({2, 8, 32, 32}), at::ones({8, 8, 3, 3})).max().item<float>(), 72)
      << "oneDNN uses the raw interface";
}

TEST(Sizes, ReadAsPeopleTypeThem) {
  const std::vector<std::pair<std::string, int64_t>> cases{
      {"2GB", 2'000'000'000}, {"2 GiB", 2048 * mib},     {"1.5g", 1536 * mib}, {"256mib", 256 * mib},
      {"512M", 512 * mib},    {"4Gi", 4096 * mib},       {"3 kB", 3000},       {"1048576", mib},
      {"1e9", 1'000'000'000}, {"1_000_000 B", 1'000'000}};
  for (const auto& [text, bytes] : cases) EXPECT_EQ(BudgetSize(text).bytes(), bytes) << text;
  EXPECT_EQ(BudgetSize("80 %").share(), 0.8);
  EXPECT_TRUE(BudgetSize("Auto").is_auto());
  for (const char* text : {"", "lots", "-1GB", "1,5GB", "2 GX", "0", "0%", "120%", "nan", "1e30"})
    EXPECT_THROW(BudgetSize{text}, InputError) << text;
  EXPECT_THAT(error_of([] { BudgetSize("8"); }), HasSubstr("8GiB"));
}

TEST(Sizes, PrintInFittingUnitsAndSuggestionsAreNeverTooSmall) {
  EXPECT_THAT((std::vector{format_bytes(0), format_bytes(900), format_bytes(40 << 10), format_bytes(212 * mib),
                           format_bytes(1536 * mib)}),
              ElementsAre("0 B", "900 B", "40.0 KiB", "212 MiB", "1.50 GiB"));
  RandomStream random{RandomKey(0)};
  for (int i = 0; i < 2000; ++i) {
    const auto bytes = static_cast<int64_t>(std::exp2(50 * random.uniform()));
    const int64_t typed = parse_bytes(format_bytes_up(bytes)).value_or(0);
    ASSERT_GE(typed, bytes);
    ASSERT_LE(typed, bytes + bytes / 99 + 1);
  }
}

}  // namespace
}  // namespace graphfit::test
