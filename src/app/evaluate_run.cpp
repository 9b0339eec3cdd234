#include "app/run_directory.h"
#include "core/fail.h"
#include "data/split.h"
#include "graphfit/app/config_file.h"
#include "graphfit/io/safetensors.h"
#include "train/assembly.h"
#include "train/runs.h"

namespace graphfit {
namespace {

Config evaluation_config(const std::filesystem::path& directory, const std::vector<std::string>& overrides,
                         const Registry& registry) {
  if (!std::filesystem::exists(directory / run_file::config)) {
    fail("{}: is not a run directory, since it has no {}. Give the folder that graphfit train wrote.",
         directory.string(), run_file::config);
  }
  for (const std::string& assignment : overrides) {
    constexpr std::array free_keys{
        "device",     "metrics",        "batch",     "memory",          "data.path",          "data.format",
        "data.types", "data.adjacency", "data.time", "train.precision", "train.deterministic"};
    if (std::ranges::any_of(free_keys, [&](const char* free) { return assignment.starts_with(free); })) continue;
    // A pretrained model may have moved. Whether it is still the same is checked later.
    const std::string key = assignment.substr(0, assignment.find('='));
    if (key.starts_with("model.encoder.") && (key.ends_with(".model") || key.ends_with(".tokenizer"))) continue;
    fail("override {}: the run's model, features and split are fixed. evaluate takes overrides of {}.", assignment,
         fmt::join(free_keys, ", "));
  }
  std::vector<std::string> all{"train.monitor=null"};  // it may name a metric that an override leaves out
  all.insert(all.end(), overrides.begin(), overrides.end());
  return load_config(directory / run_file::config, all, registry);
}

/// Sets the split for other data, and returns whether all of it is to be scored. Links always need a split, since
/// the model reads those of the training part.
bool split_other_data(Config& config, const Dataset& dataset) {
  auto& split = config.data.split;
  if (own_split(dataset, level_of(config.task)) != nullptr) {
    split.reset();
  } else if (config.task != Task::link_prediction) {
    split = SplitOptions{.train = 0, .val = 0, .test = 1};
    return true;
  }
  return false;
}

Scores evaluate_single(const std::filesystem::path& directory, Config config,
                       const std::optional<std::filesystem::path>& other_data) {
  const bool on_other_data = other_data.has_value();
  if (other_data) {
    config.data.path = *other_data;
    config.data.generate.reset();
    config.data.format.reset();
  }
  if (!std::filesystem::exists(directory / run_file::weights)) {
    fail("{}: has no {}, so its run stopped before any epoch was scored.", directory.string(), run_file::weights);
  }
  Schema schema = Schema::load(directory / run_file::schema);
  for (const auto& [column, type] : schema.column_types()) config.data.types[column] = type;
  for (size_t i = 0; i < std::min(schema.sequences.size(), config.data.sequences.size()); ++i) {
    if (schema.sequences[i].tokenizer) schema.sequences[i].tokenizer = config.data.sequences[i].tokenizer;
  }
  bool whole = false;
  PreparedData data = [&] {
    const Dataset dataset = load_dataset(config.data);
    whole = on_other_data && split_other_data(config, dataset);
    return prepare(dataset, config.data, std::move(schema), config.seed[0]);
  }();
  if (!on_other_data && data.split_hash != data.schema.split_hash)
    warn("the data or its split has changed since this run, so these scores may include examples that it trained on.");
  if (data.val->count() + data.test->count() == 0) {
    fail("{}: has no labelled validation or test example. {}",
         on_other_data ? config.data.path.string() : directory.string(),
         on_other_data ? "To score all of it, remove its split column."
                       : "Name other data: graphfit evaluate RUN_DIR DATA.");
  }

  Executor executor = make_executor(config, data);
  load_weights(executor.model(), load_safetensors(directory / run_file::weights));
  const auto budget =
      make_budget(executor, {.evaluation = {data.val, data.test}, .batch = config.batch}, config.memory);
  executor.model().encode_frozen(data.graph);
  Scores scores;
  const auto add = [&](const std::shared_ptr<const Examples>& examples, std::string_view part,
                       const std::string& prefix) {
    for (const Score& score :
         evaluate(executor, make_evaluation_loader(config, examples, part, budget), config.metrics)) {
      scores.push_back({prefix + score.name, score.value});
    }
  };
  add(data.val, "validation", "val_");
  add(data.test, "test", whole ? "" : "test_");
  return scores;
}

}  // namespace

Scores evaluate_run(const std::filesystem::path& directory, const std::optional<std::filesystem::path>& data,
                    const std::vector<std::string>& overrides, const Registry& registry) {
  const Config config = evaluation_config(directory, overrides, registry);
  const std::vector<SingleRun> runs = runs_of(config);
  if (runs.size() == 1) return evaluate_single(directory, config, data);

  std::vector<Scores> scores;
  for (const SingleRun& run : runs) {
    if (!std::filesystem::exists(directory / run.name / run_file::config)) {
      fail("{}: its run {} never started. Name one that did, such as {}.", directory.string(), run.name,
           (directory / runs[0].name).string());
    }
    scores.push_back(evaluate_run(directory / run.name, data, overrides, registry));
  }
  return mean_and_deviation(scores);
}

}  // namespace graphfit
