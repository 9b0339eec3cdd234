#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "graphfit/exec/executor.h"
#include "graphfit/train/metrics.h"

namespace graphfit {

struct Score {
  std::string name;
  double value;
};

/// Scores in the order they were asked for.
struct Scores : std::vector<Score> {
  /// Throws `InputError` for a name that is not there.
  double of(std::string_view name) const;
};

/// Each metric, then `loss`, over one pass through the loader, without gradients and under its caps.
/// In forecasting, `last_value_<metric>` follows for each. No examples give no scores.
/// `visit` sees the outputs and targets, on the CPU, some rows at a time. Under `Ranks`, it does so on rank 0.
Scores evaluate(Executor& executor, const Loader& loader, const std::vector<Recipe<Metric>>& metrics,
                const std::function<void(const Tensor& outputs, const Tensor& targets)>& visit = {});

/// Each score that all the runs have: its mean, and of several runs its sample deviation as `<name>_std`.
Scores mean_and_deviation(const std::vector<Scores>& runs);

}  // namespace graphfit
