#include "train/runs.h"

#include "core/fail.h"
#include "core/text.h"
#include "data/preparation/task_rules.h"
#include "data/splits/split_file.h"
#include "graphfit/nn/layers/linear.h"
#include "graphfit/sampling/neighbor_sampler.h"
#include "nn/pretrained/architecture.h"
#include "train/heads/heads.h"

namespace graphfit {

namespace {

/// Writes out the commit and what the model's files decide, so that the run keeps its meaning when those change.
void pin_pretrained(EncoderOptions& encoder, const TrainOptions& train) try {
  if (ModelSource& tokenizer = encoder.sequence.tokenizer) tokenizer = ModelFiles(tokenizer).pinned();
  const auto* given = encoder.type.options<PretrainedEncoder>();
  if (given == nullptr) return;
  PretrainedEncoder::Options options = *given;
  const ModelFiles files(options.model);
  read_architecture(files);  // refuses before the data is read
  options.model = files.pinned();
  const Ending ending = read_ending(files, options);
  options.pooling = ending.pooling;
  options.normalize = ending.normalizes;
  if (options.train.top() > 0 && !options.warmup)
    options.warmup = train.warmup > 0 ? 0 : static_cast<double>(train.epochs) / 10;
  encoder.type = recipe<PretrainedEncoder>(encoder.type.name(), options);
} catch (const InputError& error) {
  fail("model.encoder: {}", error.what());
}

}  // namespace

void share_sequences(Config& config) {
  DataOptions& data = config.data;
  data.samples_neighbors = config.sampler.options<NeighborSampler>() != nullptr;
  data.sequences.clear();
  for (const EncoderOptions& encoder : config.model.encoder) {
    data.sequences.push_back(encoder.sequence);
    if (const auto* pretrained = encoder.type.options<PretrainedEncoder>();
        pretrained != nullptr && !encoder.sequence.tokenizer)
      data.sequences.back().tokenizer = pretrained->model;
    if (rules_of(config.task).reads_series()) continue;
    for (const std::string& column : encoder.sequence.input) data.types.try_emplace(column, ColumnType::text);
  }
  const TaskRecipe task = config.task;  // which may put another in its place
  rules_of(task).complete(config);
}

Config completed(Config config) {
  check_options(config);
  for (EncoderOptions& encoder : config.model.encoder) pin_pretrained(encoder, config.train);
  if (!config.heads.empty()) {
    for (HeadOptions& head : config.heads) {
      Fields own(Field(nullptr, nullptr, "heads"));
      head.describe(own);
    }
    config.task = task_of_heads(config.heads);
  } else {
    if (!config.loss) config.loss = config.task->default_loss();
    if (config.metrics.empty()) config.metrics = config.task->default_metrics();
  }
  share_sequences(config);
  if (auto& split = config.data.split; split && !split->file.empty() && !split->folds && !split->fold) {
    if (const int64_t folds = count_splits(split->file); folds > 1) split->folds = folds;
  }
  return config;
}

Schema with_tasks_of(const Config& config, Schema stored) {
  const bool are_alike = stored.task == config.task &&
                         std::ranges::equal(stored.heads, config.heads, {}, &Schema::task, &HeadOptions::task);
  if (!are_alike) fail("task: the run was trained for {}, and not for {}.", stored.task.name(), config.task.name());
  stored.task = config.task;
  for (size_t i = 0; i < stored.heads.size(); ++i) stored.heads[i].task = config.heads[i].task;
  return stored;
}

int64_t count_runs(const Config& config) {
  const std::optional<SplitOptions>& split = config.data.split;
  const int64_t folds = split && !split->fold ? split->folds.value_or(1) : 1;
  return std::ssize(config.seed) * std::min<int64_t>(folds, INT32_MAX);  // more are refused with the data
}

SingleRun run_of(const Config& config, int64_t number) {
  const int64_t folds = count_runs(config) / std::ssize(config.seed);
  const int64_t seed = config.seed[number / folds];
  SingleRun run{config.seed.size() > 1 ? fmt::format("seed-{}", seed) : "", config};
  run.config.seed = {seed};
  if (auto& split = run.config.data.split; split && folds > 1) {
    split->fold = number % folds;
    run.name += fmt::format("{}fold-{}", run.name.empty() ? "" : "-", number % folds);
  }
  return run;
}

Config without_messages(Config config) {
  if (config.data.asks_about_links)
    fail("--compare: does not go with links in time. Their yardstick, repeats, is scored without it.");
  config.train.start_from.clear();
  if (config.task->level() == Level::edge && !rules_of(config.task).holds_out_edges()) {
    // These edges are the examples, and have to stay.
    for (LayerOptions& layer : config.model.layers) layer.type = recipe<LinearLayer>("linear");
    config.model.edge_embedding.reset();
    if (config.sampler.options<NeighborSampler>() != nullptr) config.sampler = Config().sampler;
    return config;
  }
  // Before any transform that counts edges, but after one that chooses the nodes by them.
  std::vector<Recipe<Transform>>& transforms = config.data.transforms;
  const auto chooser = std::ranges::find(transforms, "largest_component", &Recipe<Transform>::name);
  transforms.insert(chooser == transforms.end() ? transforms.begin() : chooser + 1,
                    recipe<PlainTransform<without_edges>>("remove_edges"));
  return config;
}

bool is_run_name(const std::string& name) {
  if (name == run_without_edges) return true;
  const std::vector<std::string> words = split_text(name, '-');
  if (words.size() == 4)
    return words[0] == "seed" && parse_integer(words[1]) && words[2] == "fold" && parse_integer(words[3]);
  return words.size() == 2 && (words[0] == "seed" || words[0] == "fold") && parse_integer(words[1]);
}

}  // namespace graphfit
