#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "graphfit/data/reader.h"
#include "graphfit/data/task.h"
#include "graphfit/graph/features.h"

namespace graphfit {

/// How columns become a model's inputs and targets. It is fitted once and saved with the run, so that other data is
/// encoded in the same way whatever its column order and categories.
struct Schema {
  struct Feature {
    Column column;
    /// For a numeric column, each component's mean over the training split. In a feature it replaces blanks.
    std::vector<double> means{};
    std::vector<double> deviations{};  ///< likewise, of a target in regression
  };

  Task task = Task::node_classification;
  /// Side by side, they are the outputs. Classification has one, whose categories are the classes; links have none.
  std::vector<Feature> targets{};
  std::vector<int64_t> class_counts{};  ///< in the training split
  std::vector<Feature> features{};
  std::vector<std::vector<double>> transforms{};  ///< what each one's `fit` returned

  const std::vector<std::string>& classes() const { return targets.at(0).column.categories; }
  int64_t outputs() const;

  /// The types that make a reader see these columns as they were seen in training.
  ColumnTypes column_types() const;

  void save(const std::filesystem::path& path) const;
  static Schema load(const std::filesystem::path& path);
};

}  // namespace graphfit
