#pragma once

#include <c10/core/CPUAllocator.h>

#include <atomic>

namespace graphfit::test {

/// Sits in front of the arena while it lives, counts allocations, and fails those it is told to.
class FaultyAllocator final : public c10::Allocator {
 public:
  FaultyAllocator() : inner_(c10::GetCPUAllocator()) { c10::SetCPUAllocator(this, 1); }
  FaultyAllocator(const FaultyAllocator&) = delete;
  FaultyAllocator& operator=(const FaultyAllocator&) = delete;
  ~FaultyAllocator() override { c10::SetCPUAllocator(inner_, 1); }

  c10::DataPtr allocate(size_t bytes) override {
    if (count++ == failing || bytes > largest) throw c10::OutOfMemoryError("planted", nullptr);
    return inner_->allocate(bytes);
  }
  c10::DeleterFnPtr raw_deleter() const override { return inner_->raw_deleter(); }
  void copy_data(void* to, const void* from, size_t bytes) const override { default_copy_data(to, from, bytes); }

  std::atomic<int64_t> count = 0;
  int64_t failing = -1;
  size_t largest = SIZE_MAX;

 private:
  c10::Allocator* inner_;
};

}  // namespace graphfit::test
