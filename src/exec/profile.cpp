#include "graphfit/exec/profile.h"

#include <ATen/DeviceAccelerator.h>

#include <algorithm>
#include <utility>

namespace graphfit {

void Profile::leave() {
  if (!device_.is_cpu()) at::accelerator::synchronizeDevice(device_.index());
  const auto now = std::chrono::steady_clock::now();
  const double seconds = std::chrono::duration<double>(now - std::exchange(since_, now)).count();
  if (current_ < parts_.size())
    (is_backward_ ? parts_[current_].backward_seconds : parts_[current_].forward_seconds) += seconds;
  current_ = SIZE_MAX;
}

void Profile::enter(std::string_view name, bool is_backward) {
  leave();
  current_ = std::ranges::find(parts_, name, &Part::name) - parts_.begin();
  if (current_ == parts_.size()) parts_.push_back({std::string(name)});
  is_backward_ = is_backward;
}

}  // namespace graphfit
