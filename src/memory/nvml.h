#pragma once

#include <optional>
#include <string>
#include <vector>

#include "memory/device_memory.h"

namespace graphfit {

/// NVIDIA's management library, which comes with the driver and so is loaded at run time. Where it is missing or
/// refuses, every answer is empty. Cards go by their PCI bus id.
class Nvml {
 public:
  explicit Nvml(const std::string& library = "libnvidia-ml.so.1");
  Nvml(const Nvml&) = delete;
  Nvml& operator=(const Nvml&) = delete;
  ~Nvml();

  std::optional<Capacity> capacity(const std::string& bus_id) const;
  std::vector<Holder> other_holders(const std::string& bus_id) const;

 private:
  /// Calls a function of the library, and returns whether it is there and succeeded.
  template <class... Arguments>
  bool call(const char* function, Arguments... arguments) const;
  void* card(const std::string& bus_id) const;

  void* library_;
  bool is_started_;
};

}  // namespace graphfit
