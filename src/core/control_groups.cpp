#include "core/control_groups.h"

#include <algorithm>
#include <fstream>

#include "core/text.h"

namespace graphfit {

std::vector<ControlGroup> control_groups(std::string_view controller, const std::filesystem::path& root) {
  std::vector<ControlGroup> groups;
  std::ifstream list(root / "proc/self/cgroup");
  for (std::string line; std::getline(list, line);) {  // id:controllers:path
    const std::vector<std::string> fields = split_text(line, ':');
    if (fields.size() < 3) continue;
    const int version = fields[1].empty() ? 2 : 1;
    if (version == 1 && std::ranges::count(split_text(fields[1], ','), controller) == 0) continue;
    const std::filesystem::path mount = root / "sys/fs/cgroup" / (version == 1 ? controller : "");
    auto group = std::filesystem::path(line.substr(fields[0].size() + fields[1].size() + 2)).relative_path();
    for (; !group.empty(); group = group.parent_path()) groups.push_back({mount / group, version});
    groups.push_back({mount, version});
  }
  return groups;
}

}  // namespace graphfit
