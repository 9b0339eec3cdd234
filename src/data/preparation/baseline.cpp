#include "data/preparation/baseline.h"

#include <cmath>

#include "graphfit/data/learning_task.h"

namespace graphfit {

std::optional<Baseline> constant_baseline(const Schema& schema) {
  const TargetKind kind = schema.task->kind();
  std::vector<double> constants;
  constants.reserve(schema.class_counts.size());
  for (const int64_t count : schema.class_counts) constants.push_back(std::log(static_cast<double>(count) + 1e-6));
  for (const Schema::Feature& target : schema.targets) {
    for (const double mean : target.means) {
      if (kind == TargetKind::values) constants.push_back(mean);
      if (kind == TargetKind::labels) constants.push_back(std::log((mean + 1e-9) / (1 - mean + 1e-9)));
    }
  }
  if (constants.empty() || std::ssize(constants) != schema.outputs()) return std::nullopt;
  return Baseline{"constant", [constants](Part /*part*/, int64_t /*number*/, std::span<const double> /*target*/,
                                          std::span<double> outputs) {
                    std::copy_n(constants.begin(), std::min(constants.size(), outputs.size()), outputs.begin());
                  }};
}

}  // namespace graphfit
