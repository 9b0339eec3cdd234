#pragma once

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <utility>

#include "graphfit/core/error.h"

namespace graphfit {

/// Throws a formatted error. A message gives the place, the rule, the value received and the way out.
template <class Exception = InputError, class... Args>
[[noreturn]] void fail(fmt::format_string<Args...> format, Args&&... args) {
  throw Exception(fmt::format(format, std::forward<Args>(args)...));
}

}  // namespace graphfit
