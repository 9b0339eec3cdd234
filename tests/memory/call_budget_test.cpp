#include "memory/call_budget.h"

#include "gpu/on_a_gpu.h"
#include "support/checks.h"

namespace graphfit::test {
namespace {

Tensor of_mebibytes(int64_t count, at::Device device) {
  return at::empty({count << 20}, at::TensorOptions(device).dtype(at::kByte));
}

void expect_a_bound_on_what_is_added(at::Device device) {
  const Tensor held_before = of_mebibytes(200, device);
  CallBudget budget("160MiB", device);
  Allotment allotment(budget, 0, std::nullopt);
  const Tensor kept = of_mebibytes(20, device);
  EXPECT_EQ(allotment.meter().added(), 20 << 20);
  EXPECT_NO_THROW(of_mebibytes(allotment.room() >> 20, device));
  EXPECT_THROW(of_mebibytes(150, device), c10::OutOfMemoryError);
  allotment.lift();
  EXPECT_NO_THROW(of_mebibytes(150, device));
}

TEST(CallBudgets, BoundWhatIsAdded) { expect_a_bound_on_what_is_added(at::kCPU); }

class CallBudgetsOnAGpu : public OnAGpu {};
TEST_F(CallBudgetsOnAGpu, BoundWhatIsAdded) { expect_a_bound_on_what_is_added({at::kCUDA, 0}); }

TEST(CallBudgets, MetersThatOverlapEachSeeTheirOwnPeak) {
  DeviceMemory& memory = *memory_of(at::kCPU);
  Meter outer(memory);
  of_mebibytes(8, at::kCPU);
  const Tensor kept = of_mebibytes(1, at::kCPU);
  Meter inner(memory);
  of_mebibytes(2, at::kCPU);
  EXPECT_EQ(inner.take_peak(), 2 << 20);
  EXPECT_EQ(inner.peak(), 0);
  EXPECT_EQ(outer.peak(), 8 << 20);
}

}  // namespace
}  // namespace graphfit::test
