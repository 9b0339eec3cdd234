#pragma once

#include <optional>

#include "graphfit/core/error.h"

namespace graphfit {

/// For a trial, whose warnings would mislead or repeat.
class MutedWarnings {
 public:
  MutedWarnings() : previous_(set_warning_handler({})) {}
  MutedWarnings(const MutedWarnings&) = delete;
  MutedWarnings& operator=(const MutedWarnings&) = delete;
  ~MutedWarnings() { set_warning_handler(std::move(previous_)); }

 private:
  WarningHandler previous_;
};

/// What `action` returns, with no warning; nothing if it throws `InputError`.
template <class Action>
auto tried(const Action& action) -> std::optional<decltype(action())> {
  const MutedWarnings muted;
  try {
    return action();
  } catch (const InputError&) {
    return std::nullopt;
  }
}

}  // namespace graphfit
