#pragma once

#include <cstdlib>
#include <filesystem>
#include <optional>
#include <string>

#include "core/text.h"

namespace graphfit {

/// Nothing if the variable is unset or empty.
inline std::optional<std::string> environment(const char* name) {
  const char* value = std::getenv(name);
  return value == nullptr || *value == '\0' ? std::nullopt : std::optional(with_home_expanded(value));
}

/// Where a user's programs keep what they can make again.
inline std::filesystem::path user_cache() {
  return environment("XDG_CACHE_HOME").value_or(with_home_expanded("~/.cache"));
}

inline std::filesystem::path graphfit_cache() {
  return environment("GRAPHFIT_CACHE").value_or(user_cache() / "graphfit");
}

}  // namespace graphfit
