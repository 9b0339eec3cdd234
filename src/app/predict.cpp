#include "graphfit/app/predict.h"

#include <ATen/ATen.h>

#include "app/ordered_rows.h"
#include "app/pairs_file.h"
#include "app/row_names.h"
#include "app/stored_run.h"
#include "batching/count_caps.h"
#include "core/fail.h"
#include "core/tensors.h"
#include "core/text.h"
#include "data/load.h"
#include "data/preparation/task_rules.h"
#include "graphfit/core/progress.h"
#include "graphfit/ranks/ranks.h"
#include "graphfit/train/trainer.h"
#include "io/scratch.h"
#include "nn/model_ending.h"
#include "nn/pieces.h"
#include "tasks/classification/classification.h"
#include "train/assembly.h"
#include "train/loading.h"
#include "train/yardsticks/decision.h"

namespace graphfit {
namespace {

using DatasetSource = std::function<Dataset(StoredRun& run)>;

/// Who gets the rows, and whether a few at a time.
struct Receiver {
  std::function<void(Predictions& part, int64_t first, int64_t all_rows)> take;
  bool in_parts = false;
};

/// As text, no cell can be refused.
void ease_unread_columns(ColumnTypes& types, Schema schema, bool reads_targets) {
  if (!reads_targets) schema.targets.clear();
  types = schema.column_types();
  types["*"] = ColumnType::text;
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

/// One way to go through the rows.
struct Passage {
  Oversize oversize;
  std::optional<int64_t> rows_at_once{};
  bool is_checked = true;
};

/// In the order in which they are tried. So that every graph gets an answer, large ones stream, and a run that skipped
/// them does so again if that is not enough. A run on one graph may have had far fewer labels than there are rows.
std::vector<Passage> passages_for(const Config& config, const PredictOptions& options, const Examples& examples) {
  constexpr int64_t most_passes = 4096;
  const auto names_one = [](const std::string& assignment) {
    return assignment.starts_with("batch") && assignment.find("oversize") != std::string::npos;
  };
  const bool is_chosen = std::ranges::any_of(options.overrides, names_one);
  std::vector<Passage> passages{{is_chosen ? config.batch.oversize : Oversize::stream}};
  if (!is_chosen && config.batch.oversize == Oversize::skip) passages.push_back({Oversize::skip});
  for (int64_t passes = 2; examples.share_a_graph() && passes <= std::min(most_passes, examples.count()); passes *= 2)
    passages.push_back({passages[0].oversize, (examples.count() + passes - 1) / passes});
  // Links are predicted from more edges than any part of the run read. A plan's margins may hold those.
  if (rules_of(config.task).holds_out_edges())
    passages.push_back({passages[0].oversize, std::max<int64_t>(examples.count() / most_passes, 1024), false});
  return passages;
}

Executor executor_to_predict(const Trained& run, PreparedData& data, const PredictOptions& options) {
  const auto no_loss = [](const Tensor& outputs, const Pack& /*pack*/) { return LossSum{outputs.new_zeros({}), 1}; };
  const std::shared_ptr<Model> model = make_model(run.config, data);
  load_weights(*model, run.weights());
  if (options.embeddings) {
    ModelEnding::give_embeddings(*model);
  } else if (const auto& written = data.schema.target_sequence) {
    ModelEnding::give_tokens(*model, written->max_length.value_or(options.max_length));
  }
  freeze(*model);
  const at::NoGradGuard no_gradients;
  return {model, no_loss};
}

void run_model(const Trained& run, PreparedData& data, const PredictOptions& options, int64_t count,
               OrderedRows& rows) {
  Executor executor = executor_to_predict(run, data, options);
  Config config = run.config;
  std::optional<Budget> budget;
  std::optional<Loader> loader;
  std::exception_ptr refusal;
  for (const auto& [oversize, rows_at_once, is_checked] : passages_for(config, options, *data.test)) {
    config.memory.check = run.config.memory.check && is_checked;
    config.batch.oversize = oversize;
    try {
      find_oversized(*data.test, config.batch, why_cannot_stream(executor.model()));
      budget.reset();
      budget = make_budget(executor, {.evaluation = {data.test}, .batch = config.batch, .draws = rows_at_once},
                           config.memory);
      loader = make_evaluation_loader(config, data.test, "given", budget, rows_at_once);
      if (rows_at_once && *rows_at_once < data.test->count()) {
        warn(fmt::format(
            "the budget has room for {} of the {} rows at once, so the whole graph runs for each such part. "
            "A larger memory.budget is faster.",
            *rows_at_once, data.test->count()));
      }
      break;
    } catch (const DoesNotFit&) {
      if (!rows_at_once) refusal = std::current_exception();
    }
  }
  if (!loader) std::rethrow_exception(refusal);
  executor.model().encode_frozen(data.graph);

  int64_t done = 0;
  for (const Step& step : loader->epoch(0)) {
    executor.infer(step, [&](const Tensor& outputs, const Pack& pack) {
      rows.add(pack.cpu_targets().flatten(), outputs);
      report_progress("predicting", done += outputs.size(0), count);
    });
  }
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

YesOrNo mean_of(const std::vector<YesOrNo>& rules) {
  double sum = 0;
  for (const YesOrNo& rule : rules) sum += rule.column == rules[0].column ? rule.threshold : 1 - rule.threshold;
  return {rules[0].column, sum / static_cast<double>(rules.size())};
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

Unlabelled questions_in(const Dataset& dataset, const Trained& run, const PredictOptions& options) {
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
  return rules_of(run.schema.task)
      .prepare_unlabelled(dataset, run.config.data, run.schema,
                          {options.embeddings, options.split, static_cast<uint64_t>(run.config.seed[0]),
                           options.pairs.empty() ? Tensor() : read_pairs(options.pairs, dataset, run.config.data)});
}

void predict_with(const Trained& run, const std::function<Dataset()>& load, const PredictOptions& options,
                  const Receiver& receiver) {
  const JobScope scope(environment_of(run.config));
  Loading loading;
  Dataset dataset = load();
  Unlabelled input = questions_in(dataset, run, options);
  const RowNames names(std::move(dataset), input);
  input.rows.reset();
  input.edges.reset();
  loading.finish();

  const std::optional<YesOrNo> rule = rule_of(run);
  // A task from outside may compare rows with each other.
  const bool is_row_by_row = options.embeddings || dynamic_cast<const TaskRules*>(&*run.schema.task) != nullptr;
  OrderedRows rows(names.count(), receiver.in_parts && is_row_by_row, [&](int64_t first, const Tensor& outputs) {
    Predictions part = names.of_rows(first, first + outputs.size(0));
    part.values = outputs;
    if (!options.embeddings) run.schema.task->write_predictions(part, input.data.schema);
    if (rule) relabel(part, *rule);
    for (int64_t i = 0; options.embeddings && i < outputs.size(1); ++i)
      part.columns.push_back(fmt::format("embedding_{}", i));
    receiver.take(part, first, names.count());
  });
  run_model(run, input.data, options, names.count(), rows);
  rows.finish();
}

/// Adds the run's rule to `rules`, if it has one.
void predict_single(StoredRun stored, const DatasetSource& source, const PredictOptions& options,
                    std::vector<YesOrNo>& rules, const Receiver& receiver) {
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
  predict_with(run, [&] { return source(stored); }, options, receiver);
}

void check_predict_options(const PredictOptions& options) {
  if (Ranks::count() > 1) fail("predict runs in one process. Call it in a program that mpirun did not start.");
  if (options.max_length < 1) fail("--max-length: must be at least 1.");
}

void predict_from(const std::filesystem::path& directory, const DatasetSource& source, const PredictOptions& options,
                  const Registry& registry, const Receiver& receiver) {
  check_predict_options(options);
  const StoredRun run(directory, options.overrides, registry);
  const std::vector<std::filesystem::path> inner = run.inner_runs();
  std::vector<YesOrNo> rules;
  if (inner.empty()) return predict_single(run, source, options, rules, receiver);
  if (options.embeddings || options.split || run.config.model.decoder) {
    fail("{}: holds {} runs, whose {} cannot be averaged. Name one, such as {}.", directory.string(), inner.size(),
         options.embeddings ? "embeddings"
         : options.split    ? "splits"
                            : "texts",
         inner[0].string());
  }
  const Config& config = run.config;
  Tensor sums;
  const auto add_up = [&](Predictions& part, int64_t first, int64_t all_rows, size_t number) {
    if (!sums.defined()) sums = empty_outside_budget({all_rows, part.values.size(1)}, at::kFloat, receiver.in_parts);
    const Tensor own = sums.narrow(0, first, part.values.size(0));
    part.values = number == 0 ? own.copy_(part.values) : own.add_(part.values);
    if (number + 1 == inner.size()) {
      own.div_(std::ssize(inner));
      rules_of(config.heads.empty() ? config.task : config.heads[chosen_head(config, options)].task)
          .choose_labels(part);
      if (!rules.empty()) relabel(part, mean_of(rules));
      receiver.take(part, first, all_rows);
    }
    let_pages_go(own);
  };
  for (size_t i = 0; i < inner.size(); ++i) {
    predict_single({inner[i], options.overrides, registry}, source, options, rules,
                   {[&](Predictions& part, int64_t first, int64_t all_rows) { add_up(part, first, all_rows, i); },
                    receiver.in_parts});
  }
}

DatasetSource read_from(const std::filesystem::path& data) {
  return [data](StoredRun& stored) {
    stored.read_from(data);
    return load_lean_dataset(stored.config.data);
  };
}

Predictions all_at_once(const std::function<void(const Receiver&)>& predict) {
  Predictions whole;
  predict({[&](Predictions& part, int64_t /*first*/, int64_t /*all_rows*/) { whole = std::move(part); }});
  return whole;
}

}  // namespace

Predictions predict(const std::filesystem::path& run, const std::filesystem::path& data, const PredictOptions& options,
                    const Registry& registry) {
  return all_at_once(
      [&](const Receiver& receiver) { predict_from(run, read_from(data), options, registry, receiver); });
}

Predictions predict(const std::filesystem::path& run, const Dataset& dataset, const PredictOptions& options,
                    const Registry& registry) {
  return all_at_once([&](const Receiver& receiver) {
    predict_from(run, [&](StoredRun& /*stored*/) { return dataset; }, options, registry, receiver);
  });
}

void predict_in_parts(const std::filesystem::path& run, const std::filesystem::path& data,
                      const std::function<void(const Predictions&)>& take, const PredictOptions& options,
                      const Registry& registry) {
  predict_from(
      run, read_from(data), options, registry,
      {[&](const Predictions& part, int64_t /*first*/, int64_t /*all_rows*/) { take(part); }, /*in_parts=*/true});
}

Predictions predict(const Trainer& trainer, const Dataset& dataset, const PredictOptions& options) {
  check_predict_options(options);
  if (!options.overrides.empty()) fail("a trainer predicts under its own config, so it takes no overrides.");
  const Trained run =
      with_one_head({trainer.config(), trainer.data().schema, [&] { return weights_of(trainer.model()); }}, options);
  return all_at_once([&](const Receiver& receiver) { predict_with(run, [&] { return dataset; }, options, receiver); });
}

}  // namespace graphfit
