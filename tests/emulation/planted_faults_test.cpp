// The emulator is only evidence if it catches mistakes. Each kernel here is right until a fault is switched on.

#include "emulation/emulator.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <numeric>

#include "kernels/cuda/geometry.cuh"

namespace {

using emulator::Order;
using graphfit::kernels::cuda::group_sum;
using graphfit::kernels::cuda::load;
using testing::HasSubstr;
using testing::ThrowsMessage;

constexpr std::array all_orders{Order::forward, Order::backward, Order::shuffled};

/// Each thread passes its number to its neighbour through shared memory.
std::vector<float> rotate(Order order, bool with_barrier) {
  std::vector<float> out(64);
  emulator::launch(1, 64, 64 * sizeof(float), order, [&] {
    auto* shared = static_cast<float*>(emulator::shared_memory());
    shared[threadIdx.x] = static_cast<float>(threadIdx.x);
    if (with_barrier) __syncthreads();
    out[threadIdx.x] = shared[(threadIdx.x + 1) % 64];
  });
  return out;
}

TEST(Emulator, AMissingBarrierReadsNan) {
  for (const Order order : all_orders) {
    const std::vector<float> right = rotate(order, true);
    EXPECT_EQ(right[0], 1);
    EXPECT_EQ(std::reduce(right.begin(), right.end()), 63 * 32);
    EXPECT_THAT(rotate(order, false), testing::Contains(testing::IsNan()));
  }
}

TEST(Emulator, ABarrierThatSomeThreadsSkipIsADeadlock) {
  const auto run = [] {
    emulator::launch(1, 64, 0, Order::forward, [] {
      if (threadIdx.x < 40) __syncthreads();
    });
  };
  EXPECT_THAT(run, ThrowsMessage<emulator::Fault>(HasSubstr("deadlock: 40 threads wait at a barrier")));
}

TEST(Emulator, GroupsOfAWarpShuffleApart) {
  for (const Order order : all_orders) {
    std::vector<double> sums(8);
    emulator::launch(1, {8, 8}, 0, order, [&] {
      if (threadIdx.y != 2) sums[threadIdx.y] = group_sum(1.0 * threadIdx.y + threadIdx.x);
    });
    EXPECT_THAT(sums, testing::ElementsAre(28, 36, 0, 52, 60, 68, 76, 84));
  }
}

TEST(Emulator, AWrongMaskFails) {
  const auto half_a_warp_with = [](unsigned mask) {
    return [mask] {
      emulator::launch(1, 32, 0, Order::forward, [mask] {
        if (threadIdx.x < 16) __shfl_xor_sync(mask, 1.0F, 8);
      });
    };
  };
  EXPECT_NO_THROW(half_a_warp_with(0xFFFF)());
  EXPECT_THAT(half_a_warp_with(0xFF), ThrowsMessage<emulator::Fault>(HasSubstr("wrong mask")));
  EXPECT_THAT(half_a_warp_with(0xFFFFFFFF), ThrowsMessage<emulator::Fault>(HasSubstr("16 at a shuffle")));
}

TEST(Emulator, AnIllegalLaunchFails) {
  EXPECT_THROW(emulator::launch(0, 32, 0, Order::forward, [] {}), emulator::Fault);
  EXPECT_THROW(emulator::launch(1, {32, 33}, 0, Order::forward, [] {}), emulator::Fault);
  EXPECT_THROW(emulator::launch({1, 70'000}, 32, 0, Order::forward, [] {}), emulator::Fault);
  EXPECT_THROW(emulator::launch(1, 32, 50'000, Order::forward, [] {}), emulator::Fault);
}

TEST(EmulatorDeathTest, AReadPastTheEndOrAMisalignedLoadStopsTheProcess) {
  GTEST_FLAG_SET(death_test_style, "threadsafe");
  const std::vector<float> data(128, 1);
  const auto sum_of_packets = [&](unsigned threads, size_t offset) {
    float sum = 0;
    emulator::launch(1, threads, 0, Order::forward,
                     [&] { sum += load<4, float>(data.data() + offset, threadIdx.x).values[0]; });
    return sum;
  };
  EXPECT_EQ(sum_of_packets(32, 0), 32);
  EXPECT_DEATH(sum_of_packets(33, 0), "heap-buffer-overflow");
  EXPECT_DEATH(sum_of_packets(1, 1), "misaligned address");
}

}  // namespace

// NOLINTNEXTLINE(bugprone-reserved-identifier,readability-identifier-naming): the sanitizer's hook
extern "C" const char* __asan_default_options() {
  return "detect_leaks=0:protect_shadow_gap=0";  // LibTorch keeps its registries, and a CUDA driver maps the gap
}
