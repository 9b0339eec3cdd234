#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "graphfit/data/reader.h"
#include "graphfit/graph/features.h"

namespace graphfit {

enum class Task { node_classification, graph_classification };
std::vector<std::string> enum_names(Task);
/// What a task predicts for.
Level level_of(Task task);

/// How columns become a model's inputs and targets. It is fitted once and saved with the run, so that other data is
/// encoded in the same way whatever its column order and categories.
struct Schema {
  struct Feature {
    Column column;
    /// For a numeric column, each component's mean over the training split, which replaces blanks.
    std::vector<double> means{};
  };

  Task task = Task::node_classification;
  Column target;  ///< its categories are the classes
  std::vector<Feature> features;

  /// The types that make a reader see these columns as they were seen in training.
  ColumnTypes column_types() const;

  void save(const std::filesystem::path& path) const;
  static Schema load(const std::filesystem::path& path);
};

}  // namespace graphfit
