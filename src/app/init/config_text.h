#pragma once

#include <fmt/format.h>

#include <algorithm>

#include "app/yaml.h"
#include "core/text.h"

namespace graphfit {

/// YAML, a line at a time, with the comments in one column.
class ConfigText {
 public:
  void line(const std::string& setting, std::string comment = "") {
    std::ranges::replace_if(comment, [](char letter) { return letter == '\n'; }, ' ');
    text_ += comment.empty() ? setting + '\n' : fmt::format("{:<44}  # {}\n", setting, printable(comment));
  }
  const std::string& text() const { return text_; }

 private:
  std::string text_;
};

/// Quoted as it has to be inside brackets.
inline std::string yaml_text(const std::string& text) {
  Setting list = Setting::list();
  list.items = {Setting::scalar(text)};
  const std::string written = write_yaml(list, /*one_line=*/true);
  return written.substr(1, written.size() - 2);
}

}  // namespace graphfit
