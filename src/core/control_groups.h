#pragma once

#include <filesystem>
#include <string_view>
#include <vector>

namespace graphfit {

struct ControlGroup {
  std::filesystem::path folder;
  int version;
};

/// This process's groups for a controller such as "memory", and their ancestors, whose limits bind too. Inside a
/// container only the upper ones exist. `root` stands for "/".
std::vector<ControlGroup> control_groups(std::string_view controller, const std::filesystem::path& root);

}  // namespace graphfit
