#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "graphfit/app/builtins.h"
#include "graphfit/data/dataset.h"

namespace graphfit {

struct PredictOptions {
  bool embeddings = false;  ///< of nodes or graphs: what the head, or a last layer that stands for one, would read
  /// "train", "val" or "test": only that part, when the data is split as in the run. A random split needs the labels.
  std::optional<std::string> split{};
  /// In link prediction, a table with the columns source and target, to score in place of the data's own edges.
  std::filesystem::path pairs{};
  int64_t max_length = 200;              ///< the most tokens that a decoder writes, unless it has a limit of its own
  std::vector<std::string> overrides{};  ///< such as "memory.budget=1GiB"
};

/// A row for each node, edge or graph, in the order of the dataset; in forecasting, for each node and step ahead.
struct Predictions {
  struct TextColumn {
    std::string name;
    std::vector<std::string> cells;
  };

  std::vector<std::string> ids;      ///< the data's own; "source>target" for an edge that has none
  std::vector<std::string> labels;   ///< classes or written texts; empty for numbers and embeddings
  std::vector<std::string> columns;  ///< the names of those of `values`
  Tensor values;  ///< float32 [rows, columns]: probabilities, numbers or embeddings; NaN for a skipped row
  std::vector<TextColumn> context;  ///< whichever of graph, name, source, target and step tell the rows apart

  /// As a table; or to a .npy file, `values` alone, with the ids in NAME.ids.csv. A file appears whole or not at all.
  void save(const std::filesystem::path& path) const;
};

/// What `graphfit predict` does: applies a run's schema and best weights to data that needs no labels, under the run's
/// budget. The runs of several seeds or folds are averaged. The result lies outside the budget.
Predictions predict(const std::filesystem::path& run, const std::filesystem::path& data,
                    const PredictOptions& options = {}, const Registry& registry = builtins());
Predictions predict(const std::filesystem::path& run, const Dataset& dataset, const PredictOptions& options = {},
                    const Registry& registry = builtins());

}  // namespace graphfit
