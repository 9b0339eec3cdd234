#include "graphfit/data/prepare.h"

#include "core/fail.h"
#include "data/columns/columns.h"
#include "data/encoding/targets.h"
#include "data/interactions/interactions.h"
#include "data/preparation/column_checks.h"
#include "data/preparation/preparation.h"
#include "data/preparation/task_rules.h"

namespace graphfit {

PreparedData TaskRules::prepare(const Dataset& dataset, const DataOptions& options, Schema schema, bool fits,
                                uint64_t seed) const {
  const TaskRecipe task = schema.task;
  if (fits) schema.targets = task->choose_targets(dataset, options);
  const Tensor targets = task->encode_targets(dataset, schema);
  if (targets.dim() != (targets.is_floating_point() ? 2 : 1) || targets.size(0) != dataset.graph.count(task->level()))
    fail<Error>("the task {} must encode a row of targets for each {}.", task.name(), name_of(task->level()));
  Preparation steps(dataset, options, std::move(schema),
                    split_rows(dataset, task->level(), task->strata(targets), options, seed));
  if (fits) {
    task->fit_targets(steps.schema(), targets, steps.in_part(train_part));
    steps.fit_inputs();
  }
  std::vector<std::string> leaks =
      find_leaks(dataset, steps.own_features(), steps.schema(), targets, steps.in_part(train_part));
  steps.transform();
  const Parts parts = steps.labelled_parts(targets, is_labelled(targets));
  PreparedData data = std::move(steps).finish(parts);
  data.leaks = std::move(leaks);
  return data;
}

PreparedData prepare(const Dataset& dataset, const DataOptions& options, const TaskRecipe& task, uint64_t seed) {
  check_options(options, "data");
  check_related(dataset, options, {task}, /*fits=*/true);
  if (options.adjacency.empty() && !dataset.related && dataset.format != interactions_format)
    check_named_columns(dataset, options);
  if (options.time && !options.time->empty() && options.adjacency.empty() && !rules_of(task).reads_series()) {
    fail(
        "data.time: orders the steps of forecasting, and {0} would ignore it. To split by time, write data.split: "
        "{{time: {1}}}; "
        "for calendar features, data.types: {{{1}: time}}.",
        task.name(), options.time->front());
  }
  PreparedData data = rules_of(task).prepare(dataset, options, {task}, /*fits=*/true, seed);
  data.schema.edges = dataset.graph.num_edges();
  if (options.positive && std::ranges::count(all_targets(data.schema), "", &Schema::Feature::positive) ==
                              std::ssize(all_targets(data.schema)))
    fail("data.positive: no target has two classes of which one is \"{}\". Correct the key, or remove it.",
         *options.positive);
  return data;
}

PreparedData prepare(const Dataset& dataset, const DataOptions& options, Task task, uint64_t seed) {
  return prepare(dataset, options, TaskRecipe(task), seed);
}

PreparedData prepare(const Dataset& dataset, const DataOptions& options, Schema schema, uint64_t seed) {
  check_related(dataset, options, schema, /*fits=*/false);
  if (!schema.related && !(schema.ranking && schema.transforms.size() == options.transforms.size() + 1) &&
      schema.transforms.size() != options.transforms.size()) {
    fail("data.transforms: the schema was fitted with {}, but these options have {}. Use the run's own.",
         schema.transforms.size(), options.transforms.size());
  }
  const TaskRecipe task = schema.task;
  return rules_of(task).prepare(dataset, options, std::move(schema), /*fits=*/false, seed);
}

}  // namespace graphfit
