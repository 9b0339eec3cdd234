// The list of built-in tasks, and the adapter from `Task` to them.

#include "tasks/builtin_tasks.h"

#include "tasks/classification/classification.h"
#include "tasks/contrastive/contrastive.h"
#include "tasks/forecasting/forecasting.h"
#include "tasks/links/link_prediction.h"
#include "tasks/ranking/ranking.h"
#include "tasks/regression/regression.h"
#include "tasks/to_sequence/to_sequence.h"

namespace graphfit {
namespace {

template <class Family, Level Own>
class TaskOn final : public Family {
 public:
  Level level() const override { return Own; }
};

/// In the order of `Task`.
void add_enumerated_tasks(Registry& registry) {
  registry.add<TaskOn<Classification, Level::node>>("node_classification");
  registry.add<TaskOn<MultiLabel, Level::node>>("node_multilabel");
  registry.add<TaskOn<Regression, Level::node>>("node_regression");
  registry.add<TaskOn<Classification, Level::edge>>("edge_classification");
  registry.add<TaskOn<MultiLabel, Level::edge>>("edge_multilabel");
  registry.add<TaskOn<Regression, Level::edge>>("edge_regression");
  registry.add<TaskOn<Classification, Level::graph>>("graph_classification");
  registry.add<TaskOn<MultiLabel, Level::graph>>("graph_multilabel");
  registry.add<TaskOn<Regression, Level::graph>>("graph_regression");
  registry.add<LinkPrediction>("link_prediction");
  registry.add<Forecasting>("forecasting");
  registry.add<TaskOn<ToSequence, Level::node>>("node_to_sequence");
  registry.add<TaskOn<ToSequence, Level::graph>>("graph_to_sequence");
}

const Registry& enumerated_tasks() {
  static const Registry tasks = [] {
    Registry registry;
    add_enumerated_tasks(registry);
    return registry;
  }();
  return tasks;
}

}  // namespace

void add_tasks(Registry& registry) {
  add_enumerated_tasks(registry);
  registry.add<Contrastive>("contrastive");
  registry.add<Recommendation>("recommendation");
  registry.add<TripleCompletion>("triple_completion");
}

std::vector<std::string> enum_names(Task /*task*/) { return enumerated_tasks().names(LearningTask::kind_name); }

TaskRecipe::TaskRecipe(Task task) : TaskRecipe(enumerated_tasks().find<LearningTask>(name_of(task))) {}

}  // namespace graphfit
