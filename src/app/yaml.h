#pragma once

#include <string>

#include "graphfit/core/setting.h"

namespace graphfit {

/// Parses one YAML document. Each setting's origin is `source`, followed by line and column if `with_lines`.
Setting parse_yaml(const std::string& text, const Origin& source, bool with_lines);

/// With `one_line`, in flow style.
std::string write_yaml(const Setting& setting, bool one_line = false);

}  // namespace graphfit
