#pragma once

#include <concepts>
#include <memory>
#include <string>
#include <vector>

#include "graphfit/core/recipe.h"
#include "graphfit/graph/graph.h"

namespace graphfit {

class LearningTask;

/// Short names for built-in tasks.
enum class Task {
  node_classification,
  node_multilabel,
  node_regression,
  edge_classification,
  edge_multilabel,
  edge_regression,
  graph_classification,
  graph_multilabel,
  graph_regression,
  link_prediction,
  forecasting,
  node_to_sequence,
  graph_to_sequence,
};
std::vector<std::string> enum_names(Task);

/// What a task's targets are. Outputs are always [targets, outputs].
enum class TargetKind {
  classes,  ///< int64 [targets]; the outputs are logits
  labels,   ///< float [targets, outputs], each 0, 1, or NaN where it is missing; the outputs are logits
  values,   ///< float [targets, outputs], with NaN where one is missing
  links,    ///< float [targets, 1]: 1 for a link and 0 for a negative sample; the outputs are logits
  /// int64 [targets, 2]: a start and a length in the pool `attribute::target_tokens`. The two outputs are sums over
  /// the tokens and the end, under teacher forcing: of -log p, and of 1 where the likeliest token is right.
  sequence,
  none,   ///< the data has no labels, and the targets mean nothing
  other,  ///< float [targets, columns], which only the task's own losses and metrics understand
  /// A loss gets the scores [links, 1 + negatives], with the true link first, and targets of 1 and then 0s. A metric
  /// gets three outputs for each held-out link: its rank among the candidates that are no known answer to its query,
  /// its rank once the query's other held-out answers count too, and how many such answers the query has. Its targets
  /// are int64 [links, 1], a number for the query.
  ranks,
};

/// Whether the outputs are logits.
inline bool is_decision(TargetKind kind) {
  return kind == TargetKind::classes || kind == TargetKind::labels || kind == TargetKind::links;
}

/// A task that has been chosen: one of `Task`, or any `LearningTask`. A config names either.
class TaskRecipe {
 public:
  // NOLINTBEGIN(google-explicit-constructor)
  TaskRecipe(Task task = Task::node_classification);
  TaskRecipe(const Recipe<LearningTask>& recipe);
  /// Throws for a task that `Task` does not list.
  operator Task() const;
  // NOLINTEND(google-explicit-constructor)
  template <std::integral Number>
  explicit operator Number() const {
    return static_cast<Number>(static_cast<Task>(*this));
  }

  /// As a stored schema has it. Unless `Task` lists that name, it can only be compared.
  static TaskRecipe named(std::string name);

  const std::string& name() const { return name_; }
  const LearningTask& operator*() const;
  const LearningTask* operator->() const { return &**this; }

  bool operator==(const TaskRecipe& other) const { return name_ == other.name_; }
  bool operator==(Task other) const { return name_ == name_of(other); }
  Setting bind(const Field& field);

  // Only lookup by argument finds these, so the functions of a `Task` below can still be passed by name.
  friend TargetKind target_kind(const TaskRecipe& task);
  friend Level level_of(const TaskRecipe& task);

 private:
  std::string name_;
  std::shared_ptr<const Recipe<LearningTask>> recipe_;
  std::shared_ptr<const LearningTask> task_;
};

inline std::string name_of(const TaskRecipe& task) { return task.name(); }

TargetKind target_kind(Task task);

/// What a task predicts for.
Level level_of(Task task);

}  // namespace graphfit

// So that `std::ranges::find(tasks, config.task)` compiles.
template <>
struct std::common_type<graphfit::TaskRecipe, graphfit::Task> : std::type_identity<graphfit::TaskRecipe> {};
template <>
struct std::common_type<graphfit::Task, graphfit::TaskRecipe> : std::type_identity<graphfit::TaskRecipe> {};
