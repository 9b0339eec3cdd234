#include "graphfit/app/predict.h"

#include <ATen/ATen.h>

#include <unordered_map>

#include "app/prediction_table.h"
#include "app/stored_run.h"
#include "core/fail.h"
#include "core/tensors.h"
#include "core/text.h"
#include "data/preparation/task_rules.h"
#include "data/tables/join.h"
#include "graphfit/core/progress.h"
#include "graphfit/ranks/ranks.h"
#include "graphfit/train/trainer.h"
#include "io/csv.h"
#include "nn/model_ending.h"
#include "tasks/classification/classification.h"
#include "train/assembly.h"
#include "train/yardsticks/decision.h"

namespace graphfit {
namespace {

using DatasetSource = std::function<Dataset(StoredRun& run)>;

/// int64 [pairs, 2]
Tensor read_pairs(const std::filesystem::path& path, const Dataset& dataset, const DataOptions& options) {
  const Table table = read_csv(in_encoding(decompressed(open_file(path)), options.encoding));
  const TableOptions named = options.edges.value_or(TableOptions());
  std::optional<EndColumns> columns = usual_ends(table);
  if (named.source && named.target && table.find(*named.source) && table.find(*named.target))
    columns = {*table.find(*named.source), *table.find(*named.target)};
  if (!columns) columns = {table.require("source"), table.require("target")};
  // The two sides of a bipartite graph may share ids.
  const Tensor sides = sides_of(dataset, options.bipartite);
  std::array<std::unordered_map<std::string, int64_t>, 2> node_of;
  for (int64_t node = 0; node < dataset.graph.num_nodes(); ++node)
    node_of.at(sides.defined() && elements<const int32_t>(sides)[node] == 1 ? 1 : 0)
        .emplace(dataset.id(Level::node, node), node);
  std::vector<int64_t> ends;
  for (int64_t row = 0; row < table.rows(); ++row) {
    for (const size_t side : {0, 1}) {
      const size_t column = columns->at(side);
      const std::string id(table.cell(row, column));
      const auto& own = node_of.at(options.bipartite == true || node_of.at(side).contains(id) ? side : 1 - side);
      const auto found = own.find(id);
      if (found == own.end())
        fail("{}: names the node {}, which {} does not have.", table.place(row), excerpt(table.cell(row, column)),
             dataset.name);
      ends.push_back(found->second);
    }
  }
  return to_tensor(ends).view({table.rows(), 2});
}

/// As text, no cell can be refused.
void ease_unread_columns(ColumnTypes& types, Schema schema, bool reads_targets) {
  if (!reads_targets) schema.targets.clear();
  types = schema.column_types();
  types["*"] = ColumnType::text;
}

/// From the heap, since what a user asked for is no part of the budget.
Tensor blank_outputs(int64_t rows, int64_t width) {
  const auto values = std::make_shared<std::vector<float>>(rows * width, NAN);
  return at::from_blob(values->data(), {rows, width}, [values](void* /*data*/) {}, at::kFloat);
}

/// What predictions are made with: a stored run, or a trainer.
struct Trained {
  Config config;
  Schema schema;
  std::function<TensorMap()> weights;
};

size_t chosen_head(const Config& config, const PredictOptions& options) {
  std::vector<std::string> names;
  std::ranges::transform(config.heads, std::back_inserter(names), &HeadOptions::name);
  if (options.head.empty()) fail("this run has several heads. Choose one with --head: {}.", fmt::join(names, ", "));
  const auto found = std::ranges::find(names, options.head);
  if (found == names.end())
    fail("--head: the run has no head {}. {}", excerpt(options.head), suggest(options.head, names));
  return found - names.begin();
}

/// The same run as if it had had only the chosen head, and no loss with weights.
Trained with_one_head(Trained run, const PredictOptions& options) {
  if (run.config.heads.empty() && !options.head.empty()) fail("--head: this run has no heads to choose from.");
  check_threshold(run.config.threshold, run.schema, /*is_trained=*/true);
  if (!run.config.heads.empty()) {
    if (options.split) fail("--split: does not go with heads. graphfit evaluate scores the parts of the run.");
    const Schema head = run.schema.heads.at(chosen_head(run.config, options));
    run.config.task = run.schema.task = head.task;
    run.schema.targets = head.targets;
    run.schema.class_counts = head.class_counts;
    run.schema.decision = head.decision;
    if (head.task->level() != Level::graph) run.config.model.readout = ModelOptions().readout;
    run.config.heads.clear();
    run.schema.heads.clear();
  }
  run.weights = [all = std::move(run.weights), has_heads = !options.head.empty(), own = "heads." + options.head + "."] {
    TensorMap weights;
    for (const auto& [name, tensor] : all()) {
      if (name.starts_with(own)) {
        weights[name.substr(own.size())] = tensor;
      } else if (!name.starts_with("loss.") && !name.starts_with("loss_") &&
                 !(has_heads && name.starts_with("heads."))) {
        weights[name] = tensor;
      }
    }
    return weights;
  };
  return run;
}

/// float32 [rows, width]
Tensor run_model(const Trained& run, Unlabelled& input, int64_t rows, const PredictOptions& options) {
  const Config& config = run.config;
  const auto no_loss = [](const Tensor& outputs, const Pack& /*pack*/) { return LossSum{outputs.new_zeros({}), 1}; };
  const std::shared_ptr<Model> model = make_model(config, input.data);
  load_weights(*model, run.weights());
  if (options.embeddings) {
    ModelEnding::give_embeddings(*model);
  } else if (const auto& written = input.data.schema.target_sequence) {
    ModelEnding::give_tokens(*model, written->max_length.value_or(options.max_length));
  }
  Executor executor(model, no_loss);
  const auto budget = make_budget(executor, {.evaluation = {input.data.test}, .batch = config.batch}, config.memory);
  model->encode_frozen(input.data.graph);

  Tensor result;
  int64_t done = 0;
  const Loader loader = make_evaluation_loader(config, input.data.test, "given", budget);
  for (const Step& step : loader.epoch(0)) {
    executor.infer(step, [&](const Tensor& outputs, const Pack& pack) {
      if (!result.defined()) result = blank_outputs(rows, outputs.size(1));
      const Tensor numbers = pack.cpu_targets().flatten();
      const int64_t at_once = (1 << 14) / outputs.size(1) + 1;  // so that a copy stays small
      for (int64_t first = 0; first < outputs.size(0); first += at_once) {
        result.index_copy_(0, numbers.slice(0, first, first + at_once),
                           outputs.slice(0, first, first + at_once).to(at::kCPU, at::kFloat));
      }
      report_progress("predicting", done += outputs.size(0), rows);
    });
  }
  return result;
}

bool learns_ids(const Schema& schema) {
  return std::ranges::any_of(schema.features,
                             [](const Schema::Feature& feature) { return feature.column.name == "id"; });
}

/// A row is positive if that column of its probabilities exceeds the threshold.
struct YesOrNo {
  int64_t column;
  double threshold;
};

std::optional<YesOrNo> rule_of(const Trained& run) {
  const std::optional<double> threshold = threshold_in_use(run.schema, run.config.threshold);
  return threshold ? std::optional(YesOrNo{run.schema.positive_class().value_or(0), *threshold}) : std::nullopt;
}

void relabel(Predictions& predictions, const YesOrNo& rule) {
  const size_t width = predictions.columns.size();
  for (size_t row = 0; row < predictions.labels.size(); ++row) {
    const float chance = elements<const float>(predictions.values)[row * width + rule.column];
    if (std::isnan(chance)) continue;
    const bool is_yes = chance > rule.threshold;
    predictions.labels[row] =
        width == 1 ? std::to_string(static_cast<int>(is_yes))
                   : predictions.columns[is_yes ? rule.column : 1 - rule.column].substr(chance_prefix.size());
  }
}

Predictions predict_with(const Trained& run, const std::function<Dataset()>& load, const PredictOptions& options) {
  const JobScope scope(environment_of(run.config));
  Predictions result;
  const TaskRules& rules = rules_of(run.schema.task);
  Unlabelled input = [&] {
    const Dataset dataset = load();
    if (dataset.graph.num_nodes() == 0) fail("{}: has no nodes.", dataset.name);
    const bool is_on_edges = run.schema.task->level() == Level::edge;
    if (!options.pairs.empty() && (!is_on_edges || options.embeddings))
      fail("--pairs: is for tasks on links or edges, and gives no embeddings.");
    if (!dataset.is_collection && 2 * dataset.graph.num_edges() < run.schema.edges.value_or(0) &&
        learns_ids(run.schema)) {
      warn(
          fmt::format("{}: has {}, and the run's own graph had {}. The model reads the edges that it is given, so with "
                      "part of that graph its answers are off. "
                      "Give it all of the graph{}.",
                      dataset.name, counted(dataset.graph.num_edges(), "edge"), *run.schema.edges,
                      is_on_edges ? ", and the questions with --pairs" : ""));
    }
    Unlabelled own = rules.prepare_unlabelled(
        dataset, run.config.data, run.schema,
        {options.embeddings, options.split, static_cast<uint64_t>(run.config.seed[0]),
         options.pairs.empty() ? Tensor() : read_pairs(options.pairs, dataset, run.config.data)});
    name_rows(result, dataset, own);
    own.rows.reset();
    own.edges.reset();
    return own;
  }();
  result.values = run_model(run, input, std::ssize(result.ids), options);
  if (!options.embeddings) run.schema.task->write_predictions(result, input.data.schema);
  if (const auto rule = rule_of(run)) relabel(result, *rule);
  for (int64_t i = 0; options.embeddings && i < result.values.size(1); ++i)
    result.columns.push_back(fmt::format("embedding_{}", i));
  return result;
}

/// Adds the run's rule to `rules`, if it has one.
Predictions predict_single(StoredRun stored, const DatasetSource& source, const PredictOptions& options,
                           std::vector<YesOrNo>& rules) {
  Schema schema = stored.load_schema();
  if (rules_of(schema.task).reads_series() && stored.config.data.split) {
    // Its column is still no series, but needs no parsing.
    if (const auto column = std::exchange(stored.config.data.split, {})->time)
      stored.config.data.exclude.push_back(*column);
  }
  const Trained run = with_one_head({stored.config, std::move(schema), [&] { return stored.load_weights(); }}, options);
  if (!rules_of(run.schema.task).reads_series())
    ease_unread_columns(stored.config.data.types, run.schema, options.split.has_value());
  if (const auto rule = rule_of(run)) rules.push_back(*rule);
  return predict_with(run, [&] { return source(stored); }, options);
}

void check_predict_options(const PredictOptions& options) {
  if (Ranks::count() > 1) fail("predict runs in one process. Call it in a program that mpirun did not start.");
  if (options.max_length < 1) fail("--max-length: must be at least 1.");
}

Predictions predict_from(const std::filesystem::path& directory, const DatasetSource& source, PredictOptions options,
                         const Registry& registry) {
  check_predict_options(options);
  options.overrides.insert(options.overrides.begin(), "batch.oversize=stream");  // every graph gets an answer
  const StoredRun run(directory, options.overrides, registry);
  const std::vector<std::filesystem::path> inner = run.inner_runs();
  std::vector<YesOrNo> rules;
  if (inner.empty()) return predict_single(run, source, options, rules);
  if (options.embeddings || options.split || run.config.model.decoder) {
    fail("{}: holds {} runs, whose {} cannot be averaged. Name one, such as {}.", directory.string(), inner.size(),
         options.embeddings ? "embeddings"
         : options.split    ? "splits"
                            : "texts",
         inner[0].string());
  }
  Predictions mean = predict_single({inner[0], options.overrides, registry}, source, options, rules);
  for (const std::filesystem::path& other : std::span(inner).subspan(1))
    mean.values += predict_single({other, options.overrides, registry}, source, options, rules).values;
  mean.values /= std::ssize(inner);
  const Config& config = run.config;
  rules_of(config.heads.empty() ? config.task : config.heads[chosen_head(config, options)].task).choose_labels(mean);
  double thresholds = 0;
  for (const YesOrNo& rule : rules) thresholds += rule.column == rules[0].column ? rule.threshold : 1 - rule.threshold;
  if (!rules.empty()) relabel(mean, {rules[0].column, thresholds / static_cast<double>(rules.size())});
  return mean;
}

}  // namespace

Predictions predict(const std::filesystem::path& run, const std::filesystem::path& data, const PredictOptions& options,
                    const Registry& registry) {
  const auto read = [&](StoredRun& stored) {
    stored.read_from(data);
    return load_dataset(stored.config.data);
  };
  return predict_from(run, read, options, registry);
}

Predictions predict(const std::filesystem::path& run, const Dataset& dataset, const PredictOptions& options,
                    const Registry& registry) {
  return predict_from(run, [&](StoredRun& /*stored*/) { return dataset; }, options, registry);
}

Predictions predict(const Trainer& trainer, const Dataset& dataset, const PredictOptions& options) {
  check_predict_options(options);
  if (!options.overrides.empty()) fail("a trainer predicts under its own config, so it takes no overrides.");
  Trained run{trainer.config(), trainer.data().schema, [&] { return weights_of(trainer.model()); }};
  run.config.batch.oversize = Oversize::stream;
  return predict_with(with_one_head(std::move(run), options), [&] { return dataset; }, options);
}

}  // namespace graphfit
