#pragma once

#include <c10/core/Device.h>

#include <chrono>
#include <string>
#include <vector>

namespace graphfit {

/// Where time goes. Each moment counts for the part that was entered last. On a GPU, every change of part waits for the
/// device, which slows the run.
class Profile {
 public:
  struct Part {
    std::string name;
    double forward_seconds = 0;  ///< all of its time, if it is no stage
    double backward_seconds = 0;
  };

  explicit Profile(c10::Device device) : device_(device) {}

  void enter(std::string_view name, bool is_backward = false);
  /// Until the next `enter`, time counts for nothing.
  void leave();

  /// In the order in which they were first entered.
  const std::vector<Part>& parts() const { return parts_; }

 private:
  c10::Device device_;
  std::vector<Part> parts_;
  size_t current_ = SIZE_MAX;
  bool is_backward_ = false;
  std::chrono::steady_clock::time_point since_;
};

}  // namespace graphfit
