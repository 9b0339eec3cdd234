#pragma once

// A budget for one call in a program that is not ours. It bounds what the call adds, whatever else the process holds.

#include <chrono>
#include <optional>

#include "graphfit/memory/options.h"
#include "memory/device_memory.h"

namespace graphfit {

/// What tensors have added to a device since it was made. A device has one record of its peak, so meters share each
/// reading of it, and may overlap in any way.
class Meter {
 public:
  /// `earlier_bytes` count as added already.
  explicit Meter(DeviceMemory& memory, int64_t earlier_bytes = 0);
  Meter(const Meter&) = delete;
  Meter& operator=(const Meter&) = delete;
  ~Meter();

  int64_t added() const { return memory_.used() - start_; }
  int64_t peak();
  /// The same, and the next peak counts from now.
  int64_t take_peak();

 private:
  void share_reading();

  DeviceMemory& memory_;
  int64_t start_;
  int64_t highest_ = 0;
};

/// A budget on one device, for call after call. On the CPU it installs the arena.
class CallBudget {
 public:
  CallBudget(BudgetSize size, c10::Device device);

  DeviceMemory& memory() const { return memory_; }

 private:
  friend class Allotment;
  int64_t available();
  void measure_pinned();

  BudgetSize size_;
  DeviceMemory& memory_;
  int64_t pinned_ = 0;  // held around live tensors, which can be neither used nor given back
  int64_t available_ = 0;
  std::optional<std::chrono::steady_clock::time_point> asked_at_;
};

/// The budget of one call, or of its backward. Until `lift`, an allocation beyond it throws.
class Allotment {
 public:
  /// `earlier_bytes` of the call are in use already. The process may hold no more than `ceiling` in all.
  Allotment(CallBudget& budget, int64_t earlier_bytes, std::optional<int64_t> ceiling);

  /// The budget, or all that is free if that is less.
  int64_t bytes() const { return bytes_; }
  bool is_all_that_is_free() const { return bytes_ < budget_.size_.bytes().value_or(0); }
  Meter& meter() { return meter_; }
  /// The bytes of tensors that may still be added.
  int64_t room() const;
  /// The least budget with that much room now.
  int64_t budget_for(int64_t room_bytes) const;

  /// After an allocation has failed: gives cached pages back, and asks again what is free.
  void recover();
  void lift() { cap_.reset(); }

 private:
  void impose();

  CallBudget& budget_;
  std::optional<int64_t> ceiling_;
  Meter meter_;
  int64_t bytes_ = 0;
  std::optional<MemoryCap> cap_;
};

}  // namespace graphfit
