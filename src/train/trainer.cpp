#include "graphfit/train/trainer.h"

#include <bit>
#include <chrono>

#include "core/fail.h"
#include "exec/budget/ledger.h"
#include "exec/step_queue.h"
#include "memory/host.h"
#include "ranks/collectives.h"
#include "train/assembly.h"
#include "train/checkpoint.h"
#include "train/divergence.h"
#include "train/evaluation.h"
#include "train/job.h"
#include "train/yardsticks/final_scores.h"

namespace graphfit {
namespace {

/// For the step that runs from `start` to `end`, in epochs. The warm-up counts its end, so that no step is wasted.
double rate_factor(const TrainOptions& options, const RateSchedule& schedule, double start, double end) {
  if (end < options.warmup) return end / options.warmup;
  const double after_warmup = static_cast<double>(options.epochs) - options.warmup;
  return schedule.factor(start > options.warmup ? (start - options.warmup) / after_warmup : 0);
}

/// To eight binary digits, which bounds the number of different sizes.
int64_t rounded_size(int64_t size) {
  const int dropped = std::max(static_cast<int>(std::bit_width(static_cast<uint64_t>(size))) - 8, 0);
  return size >> dropped << dropped;
}

void count_step(Position& position, const StepResult& result) {
  EpochReport& report = position.epoch;
  position.weight += result.weight;
  ++report.steps;
  report.packs += std::ssize(result.packs);
  report.retries += result.retries;
  for (const PackReport& pack : result.packs) {
    report.max_pack_nodes = std::max(report.max_pack_nodes, pack.size.nodes);
    report.max_pack_edges = std::max(report.max_pack_edges, pack.size.edges);
    ++position.summary.packs_by_nodes[rounded_size(pack.size.nodes)];
    ++position.summary.packs_by_edges[rounded_size(pack.size.edges)];
  }
}

/// The course of one run, from wherever its job stands.
class Fit {
 public:
  Fit(const Trainer& trainer, Job& job, const std::vector<Observer*>& observers)
      : trainer_(trainer), job_(job), observers_(observers) {
    job_.settle = [this] {
      close_ledger();
      check_ledger();
    };
  }

  Fit(const Fit&) = delete;  // the job points to it
  Fit& operator=(const Fit&) = delete;
  ~Fit() { job_.settle = {}; }

  /// False if none was left.
  bool next_epoch() {
    if (!std::exchange(job_.has_started, true)) {
      // The other ranks then find the vectors in the cache.
      if (Ranks::own() > 0) wait_for_ranks();
      executor_.model().encode_frozen(job_.data.graph);
      if (Ranks::own() == 0) wait_for_ranks();
      with_generators_at(RandomKey(0).with("evaluation"), [&] { rescore_best_epoch(job_); });
      for (Observer* observer : observers_) observer->on_start(trainer_);
    }
    if (job_.has_ended()) return false;
    train_epoch();
    end_epoch();
    return true;
  }

  Summary finish();

 private:
  void enter(std::string_view part) const {
    if (Profile* profile = executor_.profile()) profile->enter(part);
  }

  /// Outside layers may use LibTorch's generators. Those are lent, at a seed that follows from the moment, so that a
  /// checkpoint need not hold their state, and nobody else sees them move.
  void with_generators_at(RandomKey moment, const std::function<void()>& work) const {
    const Generators lent(executor_.device());
    lent.reseed(moment.with(job_.config.seed[0]).with(Ranks::own()).bits());
    work();
  }

  std::optional<int64_t> take_peak() {
    if (!job_.budget) return std::nullopt;
    const std::optional<int64_t> peak = most_of_any_rank(job_.budget->take_peak());
    at_.summary.peak_bytes = std::max(at_.summary.peak_bytes, peak);
    return peak;
  }

  /// A resumed epoch is planned from what the budget knew when it was first planned.
  Epoch plan_epoch() {
    if (!job_.budget) return job_.train->epoch(at_.epoch.epoch, at_.draws);
    BudgetLedger& budget = ledger_of(*job_.budget);
    if (!at_.when_planned) at_.when_planned = budget.adaptation();
    const BudgetLedger::Recollection then(budget, *at_.when_planned);
    return job_.train->epoch(at_.epoch.epoch, at_.draws);
  }

  bool may_queue() const {
    const bool waits = !job_.optimizer->can_halt() || std::ranges::any_of(observers_, &Observer::reads_step_losses);
    return any_ranks(waits ? 1 : 0) == 0;
  }

  /// `number` counts from 1 in the epoch.
  [[noreturn]] void fail_on_loss(double loss, int64_t number) {
    fail<Error>("the loss is {} in epoch {}, step {}. {}", std::abs(loss), at_.epoch.epoch, number,
                explain_divergence(executor_, (*steps_)[number - steps_before_ - 1]));
  }

  void open_ledger() {
    if (queue_.queues() && !job_.ledger->is_open()) job_.ledger->open(at_.epoch.train_loss);
  }

  /// The epoch's loss and time are up to date after `check_ledger`.
  void close_ledger() {
    if (!queue_.queues() || !job_.ledger->is_open()) return;
    job_.ledger->close(downloads_, [this](const LossLedger::Balance& balance) {
      if (balance.failed_step > 0) divergence_ = balance;
      at_.epoch.train_loss = balance.total;
      at_.epoch.train_seconds += balance.seconds;
    });
  }

  /// All ranks come here together, as the search for a cause needs. They may each have fetched earlier.
  void check_ledger() {
    downloads_.fetch();
    if (divergence_) fail_on_loss(divergence_->failed_loss, divergence_->failed_step);
  }

  void count_loss(const QueuedStep& queued) {
    const StepResult& result = queued.result;
    const int64_t number = at_.epoch.steps + 1;
    if (std::isnan(result.weight)) {
      fail<Error>(
          "the loss has the weight nan in epoch {}, step {}. Look for blank targets that it does not leave out.",
          at_.epoch.epoch, number);
    }
    if (queue_.queues()) {
      if (result.weight > 0) job_.ledger->add(queued.loss_sum, number);
      return;
    }
    if (!std::isfinite(result.loss)) fail_on_loss(result.loss, number);
    at_.epoch.train_loss += result.loss * result.weight;
  }

  void train_epoch() {
    EpochReport& report = at_.epoch;
    auto lap = [&, since = std::chrono::steady_clock::now()](bool counts) mutable {
      const auto now = std::chrono::steady_clock::now();
      if (counts && !queue_.queues()) report.train_seconds += std::chrono::duration<double>(now - since).count();
      since = now;
    };

    enter("drawing and packing");
    open_ledger();
    const Epoch& steps = steps_.emplace(plan_epoch());
    steps_before_ = report.steps;
    report.skipped = steps.skipped();
    const int64_t count = report.steps + steps.size();
    if (count == 0) warn("an epoch drew only graphs that are skipped as too large, so it trained nothing.");
    const auto epochs_at = [&](int64_t step) {
      return static_cast<double>(report.epoch - 1) + static_cast<double>(step) / static_cast<double>(count);
    };
    const TrainOptions& options = job_.config.train;
    for (const Step& step : steps) {
      open_ledger();
      StepReport progress{report.epoch, report.steps + 1, count};
      with_generators_at(RandomKey(step.number()), [&] {
        const QueuedStep queued = queue_.accumulate(step);
        count_loss(queued);
        progress.result = queued.result;
        for (Observer* observer : observers_) observer->before_update(trainer_, progress);
        if (options.clip) executor_.clip_gradients(*options.clip);
        report.lr_factor = rate_factor(options, *job_.schedule, epochs_at(report.steps), epochs_at(report.steps + 1));
        job_.optimizer->set_rate_factor(report.lr_factor);
        job_.optimizer->set_progress(epochs_at(report.steps + 1));
        job_.optimizer->step();
      });

      count_step(at_, progress.result);
      at_.draws = step.draws_so_far();
      at_.summary.exact &= executor_.is_exact();
      lap(/*counts=*/true);
      for (Observer* observer : observers_) observer->on_step(trainer_, progress);
      lap(/*counts=*/false);
    }
  }

  void end_epoch() {
    close_ledger();
    enter("evaluation");
    const int64_t epoch = at_.epoch.epoch;
    const TrainOptions& options = job_.config.train;
    const bool is_scored = epoch % options.eval_every == 0 || epoch == options.epochs;
    Evaluation evaluation = evaluation_of(job_.config, job_.data.schema);
    evaluation.downloads = &downloads_;
    evaluation.once_fetched = [this] { check_ledger(); };
    Scores val;
    if (is_scored)
      with_generators_at(RandomKey(epoch).with("evaluation"), [&] { val = evaluation.run(executor_, *job_.val); });
    check_ledger();
    steps_.reset();
    EpochReport report = at_.epoch;
    report.train_loss /= at_.weight;
    report.val = val;
    enter("saving and reporting");
    report.peak_bytes = take_peak();
    report.rss_bytes = most_of_any_rank(resident_bytes());
    report.is_best = job_.best->offer(report, executor_.model());
    if (const auto since_best = job_.best->epochs_since(report)) {
      job_.schedule->observe(report.epoch, *since_best);
      at_.observed.emplace_back(report.epoch, *since_best);
    }
    at_.epoch = {.epoch = report.epoch + 1};
    at_.weight = 0;
    at_.draws = 0;
    at_.when_planned.reset();
    for (Observer* observer : observers_) observer->on_epoch(trainer_, report);
    if (Profile* profile = executor_.profile()) profile->leave();
  }

  const Trainer& trainer_;
  Job& job_;
  const std::vector<Observer*>& observers_;
  Executor& executor_ = job_.executor;
  Position& at_ = job_.position;
  StepQueue queue_{executor_, may_queue()};
  Downloads downloads_;
  std::optional<LossLedger::Balance> divergence_;
  std::optional<Epoch> steps_;  // until their losses are known
  int64_t steps_before_ = 0;    // of that epoch, in a resumed run
};

Summary Fit::finish() {
  const BestEpoch& best = *job_.best;
  load_weights(executor_.model(), best.weights());
  Summary& summary = at_.summary;
  summary.best_epoch = best.report().epoch;
  with_generators_at(RandomKey(0).with("evaluation"), [&] {
    score_at_end(job_, summary, [&](const Tensor& outputs, const Tensor& targets) {
      for (Observer* observer : observers_) observer->on_outputs(trainer_, outputs, targets);
    });
  });
  summary.parameters = executor_.model().num_parameters();
  summary.cut_tokens = job_.data.cut_tokens;
  summary.device = executor_.device().str();
  summary.kernels = kernel_name(executor_.device());
  summary.ranks = Ranks::count();
  if (job_.budget) summary.budget_bytes = most_of_any_rank(job_.budget->bytes());
  take_peak();
  summary.exact &= job_.why_inexact().empty();
  for (Observer* observer : observers_) observer->on_finish(trainer_, summary);
  return summary;
}

}  // namespace

Trainer::Trainer(const Config& config, const std::filesystem::path& checkpoint) {
  const auto load = [&] {
    Config reading = config;
    reading.data.has_plain_tables =
        !checkpoint.empty() && read_resumption(checkpoint, config.memory.budget).schema.is_early();
    return load_job_data(reading);
  };
  build(config, load, checkpoint);
}

Trainer::Trainer(const Config& config, Dataset dataset, const std::filesystem::path& checkpoint) {
  build(config, [&] { return std::move(dataset); }, checkpoint);
}

void Trainer::build(const Config& config, const std::function<Dataset()>& load,
                    const std::filesystem::path& checkpoint) {
  const JobScope scope(environment_of(config));
  Loading loading;
  Dataset dataset = load();
  auto job = std::make_unique<Job>(
      config, std::move(dataset), loading,
      checkpoint.empty() ? std::nullopt : std::optional(read_resumption(checkpoint, config.memory.budget)));
  job->make_loaders();
  if (!checkpoint.empty()) read_checkpoint(checkpoint, *job);
  job_ = std::move(job);
}

Trainer::~Trainer() {
  const JobScope scope(job_->environment);
  job_.reset();
}

TensorMap& Trainer::state() const { return job_->user_state; }
const Config& Trainer::config() const { return job_->config; }
const PreparedData& Trainer::data() const { return job_->data; }
Model& Trainer::model() const { return job_->executor.model(); }
Executor& Trainer::executor() const { return job_->executor; }
const Loader& Trainer::loader() const { return *job_->train; }
const Budget* Trainer::budget() const { return job_->budget ? &*job_->budget : nullptr; }

const Job& job_of(const Trainer& trainer) { return *trainer.job_; }

void Trainer::save_checkpoint(const std::filesystem::path& path) const { write_checkpoint(path, *job_); }

bool Trainer::fit_epoch(const std::vector<Observer*>& observers) {
  if (job_->was_fitted) return false;
  const JobScope scope(job_->environment);
  job_->was_fitted = true;  // unless the epoch ends well, since half of one cannot be gone on from
  const bool has_trained = Fit(*this, *job_, observers).next_epoch();
  job_->was_fitted = false;
  return has_trained;
}

Summary Trainer::fit(const std::vector<Observer*>& observers) {
  if (std::exchange(job_->was_fitted, true))
    fail<Error>("this Trainer has already been fitted. Make a new one for another run.");
  const JobScope scope(job_->environment);
  Fit fit(*this, *job_, observers);
  while (fit.next_epoch()) {
  }
  return fit.finish();
}

}  // namespace graphfit
