#include "app/stored_run.h"
#include "core/fail.h"
#include "core/muted_warnings.h"
#include "data/load.h"
#include "data/preparation/task_rules.h"
#include "data/splits/split.h"
#include "graphfit/app/run.h"
#include "train/assembly.h"
#include "train/evaluation.h"
#include "train/loading.h"
#include "train/yardsticks/decision.h"

namespace graphfit {
namespace {

/// Sets the split for other data, and returns whether all of it is to be scored. Links always need a split, since
/// the model reads those of the training part.
bool split_other_data(Config& config, const Dataset& dataset) {
  auto& split = config.data.split;
  if (own_split(dataset, level_of(config.task)) != nullptr) {
    split.reset();
  } else if (!rules_of(config.task).holds_out_edges()) {
    split = SplitOptions{.train = 0, .val = 0, .test = 1};
    return true;
  }
  return false;
}

Scores evaluate_single(StoredRun run, bool on_other_data) {
  const JobScope scope(environment_of(run.config));
  const Schema schema = run.load_schema();
  Config& config = run.config;
  check_threshold(config.threshold, schema, /*is_trained=*/true);
  bool whole = false;
  Loading loading;
  PreparedData data = [&] {
    const Dataset dataset = load_lean_dataset(config.data);
    // Data in memory has no path by which to know the run's own, but that splits as it did.
    if (on_other_data && config.data.held && schema.edges == dataset.graph.num_edges()) {
      const auto split_as_the_run = [&] {
        return prepare(dataset, with_columns_of_losses(config, schema), schema, config.seed[0]).split_hash;
      };
      on_other_data = tried(split_as_the_run) != schema.split_hash;
    }
    whole = on_other_data && split_other_data(config, dataset);
    return prepare(dataset, with_columns_of_losses(config, schema), schema, config.seed[0]);
  }();
  loading.finish();
  if (!on_other_data && data.split_hash != data.schema.split_hash)
    warn("the data or its split has changed since this run, so these scores may include examples that it trained on.");
  if (data.val->count() + data.test->count() == 0) {
    fail("{}: has no labelled validation or test example. {}",
         !on_other_data     ? run.directory.string()
         : config.data.held ? "the data"
                            : config.data.path.string(),
         on_other_data ? "To score all of it, remove its split column."
                       : "Name other data: graphfit evaluate RUN_DIR DATA.");
  }

  Executor executor = make_executor(config, data, /*trains=*/false);
  load_weights(executor.model(), run.load_weights());
  const auto budget =
      make_budget(executor, {.evaluation = {data.val, data.test}, .batch = config.batch}, config.memory);
  executor.model().encode_frozen(data.graph);
  Scores scores;
  const auto add = [&](const std::shared_ptr<const Examples>& examples, std::string_view part,
                       const std::string& prefix) {
    for (const Score& score :
         evaluation_of(config, schema).run(executor, make_evaluation_loader(config, examples, part, budget))) {
      scores.push_back({prefix + score.name, score.value});
    }
  };
  add(data.val, "validation", "val_");
  add(data.test, "test", whole ? "" : "test_");
  return scores;
}

}  // namespace

Scores evaluate_stored(const std::filesystem::path& run, const std::function<void(StoredRun&)>& choose_data,
                       bool is_other_data, const std::vector<std::string>& overrides, const Registry& registry) {
  StoredRun stored(run, overrides, registry);
  std::vector<Scores> scores;
  for (const std::filesystem::path& inner : stored.inner_runs())
    scores.push_back(evaluate_stored(inner, choose_data, is_other_data, overrides, registry));
  if (!scores.empty()) return mean_and_deviation(scores);
  choose_data(stored);
  return evaluate_single(std::move(stored), is_other_data);
}

Scores evaluate_run(const std::filesystem::path& run, const std::optional<std::filesystem::path>& data,
                    const std::vector<std::string>& overrides, const Registry& registry) {
  const auto choose_data = [&](StoredRun& stored) {
    if (data) stored.read_from(*data);
  };
  return evaluate_stored(run, choose_data, data.has_value(), overrides, registry);
}

}  // namespace graphfit
