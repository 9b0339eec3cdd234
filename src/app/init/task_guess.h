#pragma once

#include <optional>

#include "graphfit/data/dataset.h"
#include "graphfit/data/task.h"

namespace graphfit {

struct TaskGuess {
  Task task{};
  std::string reason{};
  const Column* target = nullptr;
  std::vector<std::string> others{};  ///< further columns that could be the target
  int64_t steps = 0;                  ///< in forecasting
};

/// Whether no row is blank or like another.
bool differs_in_each_row(const Dataset& dataset, const Column& column);

/// Such as "label" or "is_fraud".
bool is_named_like_a_target(const Column& column);

/// Throws if there is nothing to learn.
TaskGuess guess_task(const Dataset& dataset, const std::optional<std::string>& target);

}  // namespace graphfit
