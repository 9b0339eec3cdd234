#include "app/run_directory.h"
#include "core/fail.h"
#include "data/split.h"
#include "graphfit/app/config_file.h"
#include "graphfit/io/safetensors.h"
#include "train/assembly.h"

namespace graphfit {
namespace {

/// The config of the run, pointed at other data if there is any.
Config evaluation_config(const std::filesystem::path& directory, const std::optional<std::filesystem::path>& data,
                         const std::vector<std::string>& overrides, const Registry& registry) {
  if (!std::filesystem::exists(directory / run_file::config)) {
    fail("{}: is not a run directory, since it has no {}. Give the folder that graphfit train wrote.",
         directory.string(), run_file::config);
  }
  for (const std::string& assignment : overrides) {
    constexpr std::array free_keys{"device",     "metrics",         "batch",
                                   "memory",     "data.path",       "data.format",
                                   "data.types", "train.precision", "train.deterministic"};
    if (std::ranges::any_of(free_keys, [&](const char* key) { return assignment.starts_with(key); })) continue;
    fail("override {}: the run's model, features and split are fixed. evaluate takes overrides of {}.", assignment,
         fmt::join(free_keys, ", "));
  }
  Config config = load_config(directory / run_file::config, overrides, registry);
  if (data) {
    config.data.path = *data;
    config.data.generate.reset();
    config.data.format.reset();
    config.data.split.reset();
  }
  return config;
}

Scores evaluate_seed(const std::filesystem::path& directory, Config config, bool on_other_data) {
  if (!std::filesystem::exists(directory / run_file::weights)) {
    fail("{}: has no {}, so its run stopped before any epoch was scored.", directory.string(), run_file::weights);
  }
  Schema schema = Schema::load(directory / run_file::schema);
  for (const auto& [column, type] : schema.column_types()) config.data.types[column] = type;
  bool whole = false;
  const PreparedData data = [&] {
    const Dataset dataset = load_dataset(config.data);
    whole = on_other_data && own_split(dataset, schema.target.level) == nullptr;
    if (whole) config.data.split = SplitOptions{.train = 0, .val = 0, .test = 1};
    return prepare(dataset, config.data, std::move(schema), config.seed[0]);
  }();
  if (data.val->count() + data.test->count() == 0) {
    fail("{}: has no labelled validation or test example. {}",
         on_other_data ? config.data.path.string() : directory.string(),
         on_other_data ? "To score all of it, remove its split column."
                       : "Name other data: graphfit evaluate RUN_DIR DATA.");
  }

  Executor executor = make_executor(config, data.shape, config.seed[0]);
  load_weights(executor.model(), load_safetensors(directory / run_file::weights));
  const auto budget =
      make_budget(executor, {.evaluation = {data.val, data.test}, .batch = config.batch}, config.memory);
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
  const Config config = evaluation_config(directory, data, overrides, registry);
  if (config.seed.size() == 1) return evaluate_seed(directory, config, data.has_value());
  Scores means;
  for (const int64_t seed : config.seed) {
    const Scores scores = evaluate_run(seed_directory(directory, seed), data, overrides, registry);
    means.resize(scores.size());
    for (size_t i = 0; i < scores.size(); ++i) {
      means[i] = {scores[i].name, means[i].value + scores[i].value / static_cast<double>(config.seed.size())};
    }
  }
  return means;
}

}  // namespace graphfit
