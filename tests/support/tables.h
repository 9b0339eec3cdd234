#pragma once

// Made-up tables, and jobs on them.

#include <functional>

#include "support/checks.h"
#include "support/files.h"

namespace graphfit::test {

/// The header, and then a line for each of `rows`.
inline std::string lines_of(const std::string& header, int rows, const std::function<std::string(int row)>& line) {
  std::string text = header.empty() ? "" : header + "\n";
  for (int row = 0; row < rows; ++row) text += line(row) + "\n";
  return text;
}

/// `data` holds the keys beside `path`, and `rest` the other sections.
inline Config job_on(const fs::path& path, const std::string& data,
                     const std::string& rest = "task: node_classification, model: {}",
                     const std::vector<std::string>& overrides = {}) {
  return parse_config(
      fmt::format("{{device: cpu, data: {{path: '{}'{}{}}}, {}}}", path.string(), data.empty() ? "" : ", ", data, rest),
      overrides);
}

inline Dataset load_with(const fs::path& path, const std::string& keys) {
  return load_dataset(job_on(path, keys).data);
}

}  // namespace graphfit::test
