#pragma once

#include <memory>

#include "graphfit/data/examples.h"
#include "graphfit/data/learning_task.h"

namespace graphfit {

struct Baseline;

/// A dataset made ready for one task: encoded, transformed and split. It does not keep the dataset's columns alive.
struct PreparedData {
  Schema schema{};
  DataShape shape{};
  /// Every graph, with the attributes of features.h and no labels. In link prediction it lacks the held-out links.
  Graph graph;
  Tensor node_rows{};  ///< int64 [nodes] Each node's row in the dataset; undefined unless a transform moved nodes.
  std::shared_ptr<const Examples> train{};  ///< each part may be empty, but is never null
  std::shared_ptr<const Examples> val{};
  std::shared_ptr<const Examples> test{};
  int64_t split_hash = 0;                      ///< see `Schema::split_hash`
  int64_t cut_tokens = 0;                      ///< by `max_length`
  std::shared_ptr<const Baseline> baseline{};  ///< of a built-in task whose yardstick is no constant
  std::vector<std::string> leaks{};            ///< the features that alone nearly give a target
};

/// Fits a schema to the dataset and applies it. `seed` decides a random split.
PreparedData prepare(const Dataset& dataset, const DataOptions& options, Task task, uint64_t seed = 0);
PreparedData prepare(const Dataset& dataset, const DataOptions& options, const TaskRecipe& task, uint64_t seed = 0);

/// Applies the schema of an earlier run, in place of the target and features in `options`.
PreparedData prepare(const Dataset& dataset, const DataOptions& options, Schema schema, uint64_t seed = 0);

}  // namespace graphfit
