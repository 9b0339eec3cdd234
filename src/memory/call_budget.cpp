#include "memory/call_budget.h"

#include <algorithm>
#include <utility>

#include "core/fail.h"
#include "graphfit/memory/arena.h"
#include "memory/allowance.h"
#include "memory/gpus.h"

namespace graphfit {
namespace {

std::mutex meters_mutex;
std::vector<Meter*> open_meters;

DeviceMemory& measured_memory(c10::Device device) {
  if (device.is_cpu()) {
    install_arena();
  } else if (!device.is_cuda()) {
    fail("the model is on {}, but a budget can be kept only on cpu and cuda.", device.str());
  } else if (const Gpus gpus = find_gpus(); gpus.devices.empty()) {
    fail("the model is on {}, but {}.", device.str(), gpus.why_none);
  }
  return *memory_of(device);
}

}  // namespace

Meter::Meter(DeviceMemory& memory, int64_t earlier_bytes) : memory_(memory), start_(memory.used() - earlier_bytes) {
  const std::scoped_lock lock(meters_mutex);
  share_reading();
  open_meters.push_back(this);
}

Meter::~Meter() {
  const std::scoped_lock lock(meters_mutex);
  std::erase(open_meters, this);
}

void Meter::share_reading() {
  const int64_t reading = memory_.take_peak_used();
  for (Meter* meter : open_meters) {
    if (&meter->memory_ == &memory_) meter->highest_ = std::max(meter->highest_, reading - meter->start_);
  }
}

int64_t Meter::peak() {
  const std::scoped_lock lock(meters_mutex);
  share_reading();
  return highest_;
}

int64_t Meter::take_peak() {
  const std::scoped_lock lock(meters_mutex);
  share_reading();
  return std::exchange(highest_, 0);
}

CallBudget::CallBudget(BudgetSize size, c10::Device device) : size_(std::move(size)), memory_(measured_memory(device)) {
  measure_pinned();
}

void CallBudget::measure_pinned() {
  memory_.release_cached();
  pinned_ = std::max<int64_t>(memory_.held() - memory_.used(), 0);
}

// Asking the system takes as long as a small model's step.
int64_t CallBudget::available() {
  const auto now = std::chrono::steady_clock::now();
  if (!asked_at_ || now - *asked_at_ > std::chrono::seconds(1)) {
    available_ = memory_.available();
    asked_at_ = now;
  }
  return available_;
}

Allotment::Allotment(CallBudget& budget, int64_t earlier_bytes, std::optional<int64_t> ceiling)
    : budget_(budget), ceiling_(ceiling), meter_(budget.memory_, earlier_bytes) {
  impose();
}

void Allotment::impose() {
  const int64_t held_before = budget_.memory_.used() - meter_.added() + budget_.pinned_;
  const int64_t free = std::max<int64_t>(std::min(budget_.available(), ceiling_.value_or(INT64_MAX)) - held_before, 0);
  const double share = budget_.size_.share().value_or(automatic_share);
  bytes_ = std::min(free, budget_.size_.bytes().value_or(static_cast<int64_t>(share * static_cast<double>(free))));
  cap_.emplace(budget_.memory_, std::max<int64_t>(held_before + bytes_, 0));
}

int64_t Allotment::room() const { return budget_.memory_.overhead().room_in(bytes_) - meter_.added(); }

int64_t Allotment::budget_for(int64_t room_bytes) const {
  return budget_.memory_.overhead().needed_for(room_bytes + meter_.added());
}

void Allotment::recover() {
  budget_.measure_pinned();
  budget_.asked_at_.reset();
  impose();
}

}  // namespace graphfit
