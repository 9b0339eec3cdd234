#include "graphfit/app/predict.h"

#include <ATen/ATen.h>

#include "app/open_run.h"
#include "app/ordered_rows.h"
#include "app/row_names.h"
#include "app/trained_run.h"
#include "batching/count_caps.h"
#include "core/fail.h"
#include "core/tensors.h"
#include "core/text.h"
#include "data/load.h"
#include "data/preparation/task_rules.h"
#include "graphfit/core/progress.h"
#include "graphfit/nn/pretrained_encoder.h"
#include "graphfit/ranks/ranks.h"
#include "graphfit/train/trainer.h"
#include "io/scratch.h"
#include "memory/device_memory.h"
#include "nn/model_ending.h"
#include "nn/pieces.h"
#include "nn/ranking/ranking_head.h"
#include "tasks/classification/classification.h"
#include "train/assembly.h"
#include "train/loading.h"
#include "train/yardsticks/decision.h"

namespace graphfit {

struct OpenRun::Single {
  StoredRun stored;
  Trained trained;

  /// What serves small requests.
  struct Kept {
    std::shared_ptr<JobEnvironment> environment;
    std::optional<Executor> executor{};
  };
  std::optional<Kept> kept{};
};

namespace {

using KeptModel = OpenRun::Single::Kept;
using DatasetSource = std::function<Dataset(StoredRun& run)>;

/// Who gets the rows, and whether a few at a time.
struct Receiver {
  std::function<void(Predictions& part, int64_t first, int64_t all_rows)> take;
  bool in_parts = false;
};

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
  const std::shared_ptr<Model> model = trained_model(run, data);
  if (options.embeddings) {
    ModelEnding::give_embeddings(*model);
  } else if (const auto& written = data.schema.target_sequence) {
    ModelEnding::give_tokens(*model, written->max_length.value_or(options.max_length));
  }
  const at::NoGradGuard no_gradients;
  return {model, no_loss};
}

void ask_for_lists(const Model& model, const Unlabelled& input) {
  if (input.lists.k > 0) dynamic_cast<RankingHead&>(*model.stages().back()).give_best(input.lists.k);
}

Tensor numbers_in(const Pack& pack, const Unlabelled& input) {
  const Tensor numbers = pack.cpu_targets().flatten();
  return input.lists.k > 0 ? numbers - input.lists.first_number : numbers;
}

/// A pretrained encoder is made for the tokens of the data at hand.
bool reads_by_tokens_in_use(const Config& config) {
  return std::ranges::any_of(config.model.encoder, [](const EncoderOptions& encoder) {
    return encoder.type.options<PretrainedEncoder>() != nullptr;
  });
}

/// False if the request is too large for that, in its size or as it turns out.
bool run_unplanned(const Trained& run, Unlabelled& input, const PredictOptions& options, KeptModel& kept,
                   OrderedRows& rows) {
  constexpr int64_t most_elements = 20'000;
  PreparedData& data = input.data;
  PackSize size = data.test->shared_size();
  for (int64_t i = 0; i < std::min(data.test->count(), most_elements); ++i) size = size + data.test->size(i);
  if (size.nodes + size.edges + size.tokens + size.targets > most_elements || data.shape.node.is_sparse ||
      !fits_counts(size, run.config.batch) || reads_by_tokens_in_use(run.config))
    return false;
  if (!kept.executor) kept.executor = executor_to_predict(run, data, options);
  ask_for_lists(kept.executor->model(), input);
  std::optional<MemoryCap> cap;
  DeviceMemory* memory = memory_of(kept.executor->device());
  if (const auto bytes = run.config.memory.budget.bytes(); bytes && memory != nullptr) cap.emplace(*memory, *bytes);
  std::vector<std::pair<Tensor, Tensor>> results;
  try {
    for (const Step& step : make_evaluation_loader(run.config, data.test, "given", {}).epoch(0)) {
      kept.executor->infer(step, [&](const Tensor& outputs, const Pack& pack) {
        results.emplace_back(numbers_in(pack, input), outputs);
      });
    }
  } catch (const DoesNotFit&) {
    return false;
  }
  for (const auto& [numbers, outputs] : results) rows.add(numbers, outputs);
  return true;
}

void run_model(const Trained& run, Unlabelled& input, const PredictOptions& options, int64_t count, OrderedRows& rows) {
  PreparedData& data = input.data;
  Executor executor = executor_to_predict(run, data, options);
  ask_for_lists(executor.model(), input);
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
      rows.add(numbers_in(pack, input), outputs);
      report_progress("predicting", done += outputs.size(0), count);
    });
  }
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

void predict_with(const Trained& run, const std::function<Dataset()>& load, const PredictOptions& options,
                  const Receiver& receiver, KeptModel* kept = nullptr) {
  const JobScope scope(kept != nullptr ? kept->environment : environment_of(run.config));
  Loading loading;
  Dataset dataset = load();
  Unlabelled input = questions_in(dataset, run, options);
  const RowNames names(std::move(dataset), input);
  input.rows.reset();
  input.edges.reset();
  input.times = {};
  loading.finish();

  const std::optional<YesOrNo> rule = rule_of(run);
  // A task from outside may compare rows with each other.
  const bool is_row_by_row = options.embeddings || dynamic_cast<const TaskRules*>(&*run.schema.task) != nullptr;
  OrderedRows rows(names.count(), receiver.in_parts && is_row_by_row, [&](int64_t first, const Tensor& outputs) {
    if (input.lists.spell) {
      Predictions lists = input.lists.spell(first, outputs);
      return receiver.take(lists, first, names.count());
    }
    Predictions part = names.of_rows(first, first + outputs.size(0));
    part.values = outputs;
    if (!options.embeddings) run.schema.task->write_predictions(part, input.data.schema);
    if (rule) relabel(part, *rule);
    for (int64_t i = 0; options.embeddings && i < outputs.size(1); ++i)
      part.columns.push_back(fmt::format("embedding_{}", i));
    receiver.take(part, first, names.count());
  });
  if (kept == nullptr || !run_unplanned(run, input, options, *kept, rows))
    run_model(run, input, options, names.count(), rows);
  rows.finish();
}

void check_predict_options(const PredictOptions& options) {
  if (Ranks::count() > 1) fail("predict runs in one process. Call it in a program that mpirun did not start.");
  if (options.top.value_or(1) < 1) fail("--top: must be at least 1.");
  if (options.max_length < 1) fail("--max-length: must be at least 1.");
}

std::vector<OpenRun::Single> open_singles(const std::filesystem::path& directory, const PredictOptions& options,
                                          const Registry& registry) {
  check_predict_options(options);
  const StoredRun run(directory, options.overrides, registry);
  const std::vector<std::filesystem::path> inner = run.inner_runs();
  if (!inner.empty() && (options.embeddings || options.split || run.config.model.decoder ||
                         run.config.task->kind() == TargetKind::ranks)) {
    fail("{}: holds {} runs, whose {} cannot be averaged. Name one, such as {}.", directory.string(), inner.size(),
         options.embeddings         ? "embeddings"
         : options.split            ? "splits"
         : run.config.model.decoder ? "texts"
                                    : "lists",
         inner[0].string());
  }
  std::vector<OpenRun::Single> singles;
  for (size_t i = 0; i < std::max<size_t>(inner.size(), 1); ++i) {
    StoredRun stored = inner.empty() ? run : StoredRun(inner[i], options.overrides, registry);
    Trained trained = open_trained(stored, options);
    singles.push_back({std::move(stored), std::move(trained)});
  }
  return singles;
}

void predict_single(OpenRun::Single& run, const DatasetSource& source, const PredictOptions& options,
                    const Receiver& receiver) {
  StoredRun stored = run.stored;
  predict_with(run.trained, [&] { return source(stored); }, options, receiver, run.kept ? &*run.kept : nullptr);
}

void predict_by_all(std::vector<OpenRun::Single>& runs, const DatasetSource& source, const PredictOptions& options,
                    const Receiver& receiver) {
  if (runs.size() == 1) return predict_single(runs[0], source, options, receiver);
  std::vector<YesOrNo> rules;
  for (const OpenRun::Single& run : runs) {
    if (const auto rule = rule_of(run.trained)) rules.push_back(*rule);
  }
  Tensor sums;
  const auto add_up = [&](Predictions& part, int64_t first, int64_t all_rows, size_t number) {
    if (!sums.defined()) sums = empty_outside_budget({all_rows, part.values.size(1)}, at::kFloat, receiver.in_parts);
    const Tensor own = sums.narrow(0, first, part.values.size(0));
    part.values = number == 0 ? own.copy_(part.values) : own.add_(part.values);
    if (number + 1 == runs.size()) {
      own.div_(std::ssize(runs));
      rules_of(runs[0].trained.config.task).choose_labels(part);
      if (!rules.empty()) relabel(part, mean_of(rules));
      receiver.take(part, first, all_rows);
    }
    let_pages_go(own);
  };
  for (size_t i = 0; i < runs.size(); ++i) {
    predict_single(runs[i], source, options,
                   {[&](Predictions& part, int64_t first, int64_t all_rows) { add_up(part, first, all_rows, i); },
                    receiver.in_parts});
  }
}

void predict_from(const std::filesystem::path& directory, const DatasetSource& source, const PredictOptions& options,
                  const Registry& registry, const Receiver& receiver) {
  std::vector<OpenRun::Single> runs = open_singles(directory, options, registry);
  predict_by_all(runs, source, options, receiver);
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

OpenRun::OpenRun(const std::filesystem::path& directory, PredictOptions options, const Registry& registry)
    : options_(std::move(options)), runs_(open_singles(directory, options_, registry)) {
  for (Single& run : runs_) run.kept = {environment_of(run.trained.config)};
}

OpenRun::~OpenRun() = default;

Predictions OpenRun::predict(const std::function<void(StoredRun&)>& choose_data) {
  const DatasetSource source = [&](StoredRun& stored) {
    choose_data(stored);
    return load_lean_dataset(stored.config.data);
  };
  return all_at_once([&](const Receiver& receiver) { predict_by_all(runs_, source, options_, receiver); });
}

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
