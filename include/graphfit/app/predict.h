#pragma once

#include <filesystem>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "graphfit/app/builtins.h"
#include "graphfit/data/dataset.h"
#include "graphfit/data/predictions.h"

namespace graphfit {

class Trainer;

struct PredictOptions {
  bool embeddings = false;  ///< of nodes or graphs: what the head, or a last layer that stands for one, would read
  /// "train", "val" or "test": only that part, when the data is split as in the run. A random split needs the labels.
  std::optional<std::string> split{};
  /// In a task on links or edges, a table with the columns source and target, to score in place of the data's own
  /// edges.
  std::filesystem::path pairs{};
  int64_t max_length = 200;              ///< the most tokens that a decoder writes, unless it has a limit of its own
  std::vector<std::string> overrides{};  ///< such as "memory.budget=1GiB"
  std::string head{};                    ///< which of the config's `heads`
  std::optional<std::string> at{};  ///< of related tables: a time at which to ask about each row that exists by then
  std::optional<int64_t> top{};     ///< in a task that ranks, how many targets each source gets; by default 10
};

/// What `graphfit predict` does: applies a run's schema and best weights to data that needs no labels, under the run's
/// budget. The runs of several seeds or folds are averaged. The result lies outside the budget.
Predictions predict(const std::filesystem::path& run, const std::filesystem::path& data,
                    const PredictOptions& options = {}, const Registry& registry = builtins());
Predictions predict(const std::filesystem::path& run, const Dataset& dataset, const PredictOptions& options = {},
                    const Registry& registry = builtins());
/// The same a few rows at a time and in their order, for a result of any size. `take` runs within the budget, and must
/// copy the values that it keeps. A task of your own gives all its rows as one part.
void predict_in_parts(const std::filesystem::path& run, const std::filesystem::path& data,
                      const std::function<void(const Predictions& part)>& take, const PredictOptions& options = {},
                      const Registry& registry = builtins());
/// `predict` with a trainer's present weights, which needs no file. It takes no overrides.
Predictions predict(const Trainer& trainer, const Dataset& dataset, const PredictOptions& options = {});

}  // namespace graphfit
