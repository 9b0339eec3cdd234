#pragma once

#include <optional>
#include <string>

namespace graphfit {

struct DeviceName {
  enum class Type { automatic, cpu, cuda };
  Type type;
  std::optional<int64_t> index{};
};

/// Letter case and spaces do not matter.
std::optional<DeviceName> parse_device_name(const std::string& name);
std::string unknown_device_message(const std::string& name);

/// What `choose_device` picks, and for "auto" also why: "cpu (auto: no NVIDIA driver was found)".
std::string describe_device_choice(const std::string& name);

}  // namespace graphfit
