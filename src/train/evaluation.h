#pragma once

#include "gpu/downloads.h"
#include "graphfit/train/config.h"
#include "graphfit/train/evaluate.h"

namespace graphfit {

struct NamedMetric {
  std::string name;  ///< of its score, such as "accuracy" or "energy_mae"
  Recipe<Metric> metric;
  size_t head = 0;
};
std::vector<NamedMetric> metrics_of(const Config& config);

/// Some rows of one head, on the CPU.
struct ScoredRows {
  size_t head = 0;
  Tensor outputs;
  Tensor targets;
  Tensor baseline;               ///< `Pack::baseline`
  std::vector<int64_t> numbers;  ///< `Examples::target_numbers`, if they are kept and there is one head
};

/// What an evaluation scores, and who hears of it.
struct Evaluation {
  std::vector<NamedMetric> metrics;
  std::vector<HeadOptions> heads{};
  std::vector<Cut> cuts{};  ///< by head
  /// Of the first head.
  std::function<void(const Tensor& outputs, const Tensor& targets)> visit{};
  std::function<void(const ScoredRows& rows)> keep{};
  /// Where the outputs go, so that one wait for a GPU serves what is there already too.
  Downloads* downloads = nullptr;
  /// All ranks call it after the last fetch, and before any warning.
  std::function<void()> once_fetched{};

  Scores run(Executor& executor, const Loader& loader) const;
};

Evaluation evaluation_of(const Config& config, const Schema& schema);

}  // namespace graphfit
