#include "graphfit/train/trainer.h"

#include <chrono>

#include "core/fail.h"
#include "memory/host.h"
#include "train/divergence.h"
#include "train/job.h"

namespace graphfit {
namespace {

/// For the step that runs from `start` to `end`, in epochs. The warm-up counts its end, so that no step is wasted.
double rate_factor(const TrainOptions& options, const RateSchedule& schedule, double start, double end) {
  if (end < options.warmup) return end / options.warmup;
  const double after_warmup = static_cast<double>(options.epochs) - options.warmup;
  return schedule.factor(start > options.warmup ? (start - options.warmup) / after_warmup : 0);
}

}  // namespace

Trainer::Trainer(const Config& config) : Trainer(config, load_job_data(config)) {}

Trainer::Trainer(const Config& config, Dataset dataset) : job_(std::make_unique<Job>(config, std::move(dataset))) {
  job_->make_loaders();
}

Trainer::~Trainer() = default;

const Config& Trainer::config() const { return job_->config; }
const PreparedData& Trainer::data() const { return job_->data; }
Model& Trainer::model() const { return job_->executor.model(); }
Executor& Trainer::executor() const { return job_->executor; }
const Loader& Trainer::loader() const { return *job_->train; }

const Budget* Trainer::budget() const { return job_->budget ? &*job_->budget : nullptr; }

EpochReport Trainer::train_epoch(int64_t epoch, const std::vector<Observer*>& observers) {
  const auto start = std::chrono::steady_clock::now();
  Profile* profile = executor().profile();
  if (profile != nullptr) profile->enter("drawing and packing");
  const Epoch steps = loader().epoch(epoch);
  EpochReport report;
  report.epoch = epoch;
  report.skipped = steps.skipped();
  if (steps.size() == 0) warn("an epoch drew only graphs that are skipped as too large, so it trained nothing.");
  const auto epochs_at = [&](int64_t step) {
    return static_cast<double>(epoch - 1) + static_cast<double>(step) / static_cast<double>(steps.size());
  };
  double weight = 0;
  for (const Step& step : steps) {
    const StepResult result = executor().accumulate(step);
    if (!std::isfinite(result.loss)) {
      fail<Error>("the loss is {} in epoch {}, step {}. {}", std::abs(result.loss), epoch, report.steps + 1,
                  explain_divergence(executor(), step));
    }
    if (config().train.clip) executor().clip_gradients(*config().train.clip);
    report.lr_factor =
        rate_factor(config().train, *job_->schedule, epochs_at(report.steps), epochs_at(report.steps + 1));
    job_->optimizer->set_rate_factor(report.lr_factor);
    job_->optimizer->set_progress(epochs_at(report.steps + 1));
    job_->optimizer->step();

    report.train_loss += result.loss * result.weight;
    weight += result.weight;
    ++report.steps;
    report.packs += std::ssize(result.packs);
    report.retries += result.retries;
    for (const PackReport& pack : result.packs) {
      report.max_pack_nodes = std::max(report.max_pack_nodes, pack.size.nodes);
      report.max_pack_edges = std::max(report.max_pack_edges, pack.size.edges);
    }
    for (Observer* observer : observers) observer->on_step(epoch, report.steps, steps.size(), result);
  }
  report.train_loss /= weight;
  report.train_seconds = std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
  return report;
}

Summary Trainer::fit(const std::vector<Observer*>& observers) {
  BestEpoch& best = *job_->best;
  if (best.report().epoch > 0) fail<Error>("this Trainer has already been fitted. Make a new one for another run.");
  const TrainOptions& options = config().train;
  at::manual_seed(config().seed[0]);  // for outside layers that use LibTorch's generator
  std::optional<int64_t> run_peak;
  const auto take_peak = [&] {
    const auto peak = job_->budget ? std::optional(job_->budget->take_peak()) : std::nullopt;
    run_peak = std::max(run_peak, peak);
    return peak;
  };
  model().encode_frozen(data().graph);
  for (Observer* observer : observers) observer->on_start(*this);
  for (int64_t epoch = 1; epoch <= options.epochs; ++epoch) {
    EpochReport report = train_epoch(epoch, observers);
    Profile* profile = executor().profile();
    if (profile != nullptr) profile->enter("evaluation");
    if (epoch % options.eval_every == 0 || epoch == options.epochs)
      report.val = evaluate(executor(), *job_->val, config().metrics);
    if (profile != nullptr) profile->enter("saving and reporting");
    report.peak_bytes = take_peak();
    report.rss_bytes = resident_bytes();
    report.is_best = best.offer(report, model());
    if (const auto since_best = best.epochs_since(report)) job_->schedule->observe(epoch, *since_best);
    for (Observer* observer : observers) observer->on_epoch(*this, report);
    if (profile != nullptr) profile->leave();
    if (best.is_out_of_patience(report)) break;
  }

  load_weights(model(), best.weights());
  Summary summary;
  summary.best_epoch = best.report().epoch;
  const auto show = [&](const Tensor& outputs, const Tensor& targets) {
    for (Observer* observer : observers) observer->on_outputs(*this, outputs, targets);
  };
  summary.test = evaluate(executor(), *job_->test, config().metrics, show);
  summary.val = best.report().val;
  if (summary.test.empty()) summary.val = evaluate(executor(), *job_->val, config().metrics, show);
  if (summary.val.empty()) summary.val = evaluate(executor(), *job_->val, config().metrics);
  summary.parameters = model().parameter_count();
  summary.cut_tokens = data().cut_tokens;
  summary.device = executor().device().str();
  summary.kernels = kernel_name(executor().device());
  if (budget() != nullptr) summary.budget_bytes = budget()->bytes();
  take_peak();
  summary.peak_bytes = run_peak;
  summary.exact = executor().is_exact() && job_->why_inexact().empty();
  for (Observer* observer : observers) observer->on_finish(*this, summary);
  return summary;
}

}  // namespace graphfit
