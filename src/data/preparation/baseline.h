#pragma once

#include <functional>
#include <span>

#include "data/splits/split.h"
#include "graphfit/data/schema.h"

namespace graphfit {

/// A predictor that needs no model, and whose scores are the yardstick for a model's.
struct Baseline {
  std::string name;  ///< as in `test_NAME_METRIC`
  /// Writes the outputs for one row of targets, whose number is from `Examples::target_numbers`. Without it, they are
  /// `Pack::baseline`.
  std::function<void(Part part, int64_t number, std::span<const double> target, std::span<double> outputs)> guess{};
};

/// The shares of the classes or labels in training, or the mean of each target. Nothing for other kinds of target.
std::optional<Baseline> constant_baseline(const Schema& schema);

}  // namespace graphfit
