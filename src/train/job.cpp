#include "train/job.h"

#include "batching/count_caps.h"
#include "core/fail.h"
#include "data/fingerprint.h"
#include "data/load.h"
#include "data/preparation/column_checks.h"
#include "data/preparation/task_rules.h"
#include "data/splits/split.h"
#include "data/subwords/subword_column.h"
#include "exec/budget/ledger.h"
#include "graphfit/core/bytes.h"
#include "graphfit/memory/device.h"
#include "graphfit/nn/pretrained_encoder.h"
#include "memory/device_name.h"
#include "nn/pieces.h"
#include "ranks/collectives.h"
#include "train/assembly.h"
#include "train/outside_budget.h"
#include "train/parameter_count.h"
#include "train/runs.h"
#include "train/warm_start.h"
#include "train/yardsticks/decision.h"

namespace graphfit {
namespace {

Config single_run(const Config& given) {
  const auto runs = runs_of(completed(given));
  if (runs.size() != 1)
    fail("a Trainer makes one run, but the seeds and folds ask for {}. Use graphfit::train.", runs.size());
  choose_device(given.device);
  return runs[0].config;
}

void warn_of_idle_keys(const Config& config) {
  const DataOptions usual;
  if (config.train.warmup > static_cast<double>(config.train.epochs))
    warn(fmt::format("train.warmup counts epochs, so the {} of this run never reach the full rate.",
                     config.train.epochs));
  const TaskRules& rules = rules_of(config.task);
  if (config.data.negatives != usual.negatives && !rules.holds_out_edges())
    warn("data.negatives does nothing outside link_prediction and the tasks that rank.");
  if (config.data.hide_step_links && !rules.holds_out_edges())
    warn("data.hide_step_links does nothing outside link_prediction and the tasks that rank.");
  if (config.data.negatives_from != usual.negatives_from && config.task->kind() != TargetKind::ranks)
    warn("data.negatives_from does nothing outside recommendation and triple_completion.");
  if ((config.data.window != usual.window || config.data.horizon != usual.horizon) && !rules.reads_series())
    warn("data.window and data.horizon do nothing outside forecasting.");
  if (config.data.forecast != usual.forecast && !rules.reads_series())
    warn("data.forecast does nothing outside forecasting.");
  if (config.batch.max_tokens && config.model.encoder.empty())
    warn("batch.max_tokens does nothing without an encoder.");
}

[[noreturn]] void refuse_changed_data(const Resumption& resumption) {
  fail(
      "{}: the data or its split has changed since this was saved. To train on from its weights, start a new run with "
      "train.start_from={}.",
      resumption.checkpoint.string(), resumption.checkpoint.parent_path().string());
}

std::string checked_fingerprint(const Dataset& dataset, const std::optional<Resumption>& resumption) {
  std::string own = fingerprint_of(dataset);
  if (const auto rank = rank_that_differs(own))
    fail("rank {} read other data than rank 0. Give every host the same files.", *rank);
  if (resumption && own != resumption->fingerprint && !is_of_dense_form(resumption->fingerprint, dataset))
    refuse_changed_data(*resumption);
  return own;
}

void warn_of_idle_ranks(const PreparedData& data) {
  if (Ranks::count() > 1 && data.train->share_a_graph())
    warn(
        "a step on one whole graph cannot be shared, so only rank 0 works. To use the others, set sampler to "
        "neighbor.");
}

/// Whether other examples, or other edges, train in the config's next run.
bool split_varies_in(const Config& config, const Dataset& dataset) {
  const std::optional<SplitOptions>& split = config.data.split;
  if (split && split->fold) return true;
  const bool follows_seed = splits_by_seed(dataset, level_of(config.task), split);
  const bool sizes_differ = dataset.is_collection || rules_of(config.task).holds_out_edges() ||
                            !config.model.encoder.empty() || config.model.decoder;
  return follows_seed && sizes_differ && !rules_of(config.task).reads_series();
}

PreparedData prepare_for_training(const Config& config, Dataset&& given, const std::optional<Resumption>& resumption,
                                  std::shared_ptr<Sampler>& sampler) {
  const Dataset dataset = std::move(given);
  PreparedData data;
  if (resumption) {
    Schema schema = with_tasks_of(config, resumption->schema);
    for (Schema* head : heads_of(schema)) head->decision.reset();  // it is for the weights that the run ends with
    data = prepare(dataset, with_columns_of_losses(config, schema), schema, config.seed[0]);
  } else {
    data = prepare_for(config, dataset);
  }
  if (const auto rank = rank_that_differs(std::to_string(data.split_hash)))
    fail("rank {} split the data differently from rank 0. Give every host the same seed and split file.", *rank);
  if (resumption && data.split_hash != data.schema.split_hash) refuse_changed_data(*resumption);
  if (data.train->count() == 0)
    fail("{}: the training split has no labelled example. Check data.split and data.target{}.", dataset.name,
         config.data.transforms.empty() ? "" : ", and whether data.transforms removes the labelled rows");
  warn_of_idle_keys(config);
  for (const std::string& column : data.leaks) {
    warn(
        fmt::format("column \"{0}\" alone nearly gives the target. If it derives from the target, or is not known when "
                    "a prediction is needed, "
                    "list it in data.exclude. If it names who a row is about, write data.split: {{group: {0}}}.",
                    column));
  }
  check_threshold(config.threshold, data.schema, /*is_trained=*/false);
  if (config.threshold.from_validation && data.val->count() == 0)
    fail(
        "threshold: needs a validation split to be chosen on. Give data.split a val part, or set threshold to a "
        "number.");
  sampler = config.sampler.make({dataset, *data.train});
  if (!rules_of(config.task).reads_series())
    warn_of_unread_columns(dataset, with_columns_of_losses(config, data.schema), data.schema, {sampler->column()});
  const Column* weights = dataset.find(data.train->level(), sampler->column());
  for (const Schema::Feature& feature : data.schema.features) {
    if (weights == nullptr || config.data.features ||
        dataset.find(feature.column.level, feature.column.name) != weights)
      continue;
    warn(fmt::format(
        "column \"{}\" sets the sampling weights and is also a feature. If it derives from the labels, it gives "
        "them away; list data.features without it.",
        weights->name));
  }
  return data;
}

/// Ids mean something only to the model that they were made for.
void warn_of_foreign_tokenizers(const Config& config) {
  for (const EncoderOptions& encoder : config.model.encoder) {
    const auto* pretrained = encoder.type.options<PretrainedEncoder>();
    const ModelSource& given = encoder.sequence.tokenizer;
    if (pretrained == nullptr || !given || !is_another_vocabulary(given, pretrained->model)) continue;
    warn(
        fmt::format("model.encoder: the tokenizer {} has another vocabulary than {}, so that model will read other "
                    "words than the texts have. Leave the key tokenizer out.",
                    given.text, pretrained->model.text));
  }
}

Executor executor_after(Loading& loading, const Config& config, PreparedData& data) {
  loading.finish();
  return make_counted_executor(config, data);
}

}  // namespace

Dataset load_job_data(const Config& config) { return load_lean_dataset(single_run(config).data); }

Job::Job(const Config& given, Dataset dataset, Loading& loading, const std::optional<Resumption>& resumption)
    : config(single_run(given)),
      data_name(dataset.name),
      fingerprint(checked_fingerprint(dataset, resumption)),
      split_varies(split_varies_in(config, dataset)),
      related_rows(related_rows_of(dataset, config.task->level(), config.data)),
      data(prepare_for_training(config, std::move(dataset), resumption, sampler)),
      executor(executor_after(loading, config, data)) {
  data.train = sampler->examples_for(data.train, executor.model().hops());
  rules_of(config.task).check_job(config, data, data_name);
  warn_of_idle_ranks(data);
  warn_of_foreign_tokenizers(config);
  if (!resumption && !config.train.start_from.empty()) load_first_weights(config, data.schema, executor.model());
  for (const auto& part : {data.train, data.val, data.test})
    find_oversized(*part, config.batch, why_cannot_stream(executor.model()));
  Workload workload{{data.train}, {data.val, data.test}, config.batch};
  if (resumption) workload.earlier_budget = resumption->budget;
  if (data.train->level() != Level::graph) workload.draws = std::ssize(sampler->draw(RandomKey(0)));
  const DeviceMemory* memory = memory_of(executor.device());
  const auto add_part = [&](const char* name, const std::function<void()>& make) {
    const int64_t before = memory == nullptr ? 0 : memory->used();
    make_within_machine(config, name, make);
    workload.known.push_back({name, memory == nullptr ? 0 : memory->used() - before});
  };
  add_part("optimizer_state", [&] {
    optimizer = config.optimizer.make(executor.model());
    if (executor.device().is_cuda()) optimizer->halt_on(ledger.emplace(executor.device()).halt());
  });
  warn_of_vectors_that_wait_for_the_disk(*this);
  if (config.train.precision == Precision::tf32 && executor.device().is_cpu())
    warn("train.precision: tf32 is for a GPU's tensor cores, so on the CPU it is float32.");
  add_part("best_weights", [&] { best.emplace(config, data.val->count() > 0, executor.model()); });
  budget = make_budget(executor, workload, config.memory);
}

void Job::make_loaders() {
  train.emplace(data.train, sampler, config.batch, config.seed[0], budget ? budget->training() : nullptr);
  warn_of_skips(*train, "training");
  val = make_evaluation_loader(config, data.val, "validation", budget);
  test = make_evaluation_loader(config, data.test, "test", budget);
}

void for_each_distinct_job(const Config& config, const std::function<void(Job&)>& visit) {
  for (const SingleRun& run : runs_of(completed(config))) {
    const JobScope scope(environment_of(run.config));
    Loading loading;
    Job job(run.config, load_job_data(run.config), loading);
    visit(job);
    if (!job.split_varies) return;
  }
}

bool Job::has_ended() const {
  const auto& scored = position.observed;
  return position.epoch.epoch > config.train.epochs ||
         (!scored.empty() && best->is_out_of_patience(scored.back().second));
}

std::string Job::why_inexact() const {
  if (config.batch.size.fills() && !data.train->share_a_graph())
    return "with batch.size: fill, the caps decide the steps";
  const size_t skipped = train->oversized().size() + val->oversized().size() + test->oversized().size();
  return skipped > 0 ? fmt::format("{} of the {}s are skipped as too large", skipped, data.train->noun()) : "";
}

}  // namespace graphfit
