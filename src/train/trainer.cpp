#include "graphfit/train/trainer.h"

#include <chrono>

#include "core/fail.h"
#include "graphfit/memory/device.h"
#include "train/assembly.h"
#include "train/best_epoch.h"

namespace graphfit {
namespace {

const Config& checked(const Config& config) {
  check_options(config);
  if (config.seed.size() != 1)
    fail("seed: a Trainer makes one run, but got {} seeds. Use graphfit::train.", config.seed.size());
  choose_device(config.device);  // before the data is read, which may take long
  return config;
}

PreparedData prepare_for_training(const Config& config, const Dataset& dataset) {
  PreparedData data = prepare(dataset, config.data, config.task, config.seed[0]);
  if (data.train->count() == 0) {
    fail("{}: the training split has no labelled example. Check data.split and data.target.", dataset.name);
  }
  if (data.shape.outputs < 2) {
    fail("{}: every label in column \"{}\" is the same, so there is nothing to classify.", dataset.name,
         data.schema.target.name);
  }
  return data;
}

void check_finite(const StepResult& result, const Step& step, const EpochReport& report) {
  if (std::isfinite(result.loss)) return;
  std::vector<std::string> names;
  for (const Draw& draw : step.draws(0).first(std::min<size_t>(step.draws(0).size(), 5)))
    names.push_back(step.examples().name(draw.example));
  fail<Error>(
      "the loss is {} in epoch {}, step {}, which holds {} among others. Lower optimizer.lr, or scale the features.",
      result.loss, report.epoch, report.steps + 1, fmt::join(names, ", "));
}

}  // namespace

struct Trainer::Parts {
  Parts(Config given, const Dataset& dataset)
      : config(std::move(given)),
        data(prepare_for_training(config, dataset)),
        train(data.train, config.sampler.make({dataset, *data.train}), config.batch, config.seed[0]),
        val(make_evaluation_loader(config, data.val, "validation")),
        test(make_evaluation_loader(config, data.test, "test")),
        executor(make_executor(config, data.shape, config.seed[0])),
        optimizer(config.optimizer.make(executor.model().parameters())),
        best(config, data.val->count() > 0, executor.model()) {
    warn_of_skips(train, "training");
  }

  Config config;
  PreparedData data;
  Loader train;
  Loader val;
  Loader test;
  Executor executor;
  std::shared_ptr<Optimizer> optimizer;
  BestEpoch best;
};

Trainer::Trainer(const Config& config) : Trainer(config, load_dataset(checked(config).data)) {}

Trainer::Trainer(Config config, Dataset dataset) {
  checked(config);
  const Dataset freed_on_return = std::move(dataset);
  parts_ = std::make_unique<Parts>(std::move(config), freed_on_return);
}

Trainer::~Trainer() = default;

const Config& Trainer::config() const { return parts_->config; }
const PreparedData& Trainer::data() const { return parts_->data; }
Model& Trainer::model() const { return parts_->executor.model(); }
Executor& Trainer::executor() const { return parts_->executor; }
const Loader& Trainer::loader() const { return parts_->train; }

EpochReport Trainer::train_epoch(int64_t epoch, const std::vector<Observer*>& observers) {
  const auto start = std::chrono::steady_clock::now();
  const Epoch steps = loader().epoch(epoch);
  EpochReport report;
  report.epoch = epoch;
  report.skipped = steps.skipped();
  double weight = 0;
  for (const Step& step : steps) {
    const StepResult result = executor().accumulate(step);
    check_finite(result, step, report);
    parts_->optimizer->step();

    report.train_loss += result.loss * result.weight;
    weight += result.weight;
    ++report.steps;
    report.packs += step.num_packs();
    for (int64_t i = 0; i < step.num_packs(); ++i) {
      report.max_pack_nodes = std::max(report.max_pack_nodes, step.pack_size(i).nodes);
      report.max_pack_edges = std::max(report.max_pack_edges, step.pack_size(i).edges);
    }
    for (Observer* observer : observers) observer->on_step(epoch, report.steps, steps.size());
  }
  report.train_loss /= weight;
  report.train_seconds = std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
  return report;
}

Summary Trainer::fit(const std::vector<Observer*>& observers) {
  BestEpoch& best = parts_->best;
  if (best.report().epoch > 0) fail<Error>("this Trainer has already been fitted. Make a new one for another run.");
  const TrainOptions& options = config().train;
  at::manual_seed(config().seed[0]);  // for outside layers that use LibTorch's generator
  for (Observer* observer : observers) observer->on_start(*this);
  for (int64_t epoch = 1; epoch <= options.epochs; ++epoch) {
    EpochReport report = train_epoch(epoch, observers);
    if (epoch % options.eval_every == 0 || epoch == options.epochs)
      report.val = evaluate(executor(), parts_->val, config().metrics);
    report.is_best = best.offer(report, model());
    for (Observer* observer : observers) observer->on_epoch(*this, report);
    if (best.is_out_of_patience(report)) break;
  }

  load_weights(model(), best.weights());
  const auto skips = [](const Loader& part) { return !part.oversized().empty(); };
  Summary summary{
      .best_epoch = best.report().epoch,
      .val = best.report().val.empty() ? evaluate(executor(), parts_->val, config().metrics) : best.report().val,
      .test = evaluate(executor(), parts_->test, config().metrics),
      .parameters = model().parameter_count(),
      .device = executor().device().str(),
      .kernels = kernel_name(executor().device()),
      .exact = executor().is_exact() && !config().batch.size.fills() && !skips(parts_->train) && !skips(parts_->val) &&
               !skips(parts_->test),
  };
  for (Observer* observer : observers) observer->on_finish(*this, summary);
  return summary;
}

}  // namespace graphfit
