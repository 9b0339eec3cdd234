#include "graphfit/exec/executor.h"

#include <set>

#include <c10/util/ScopeExit.h>
#include "batching/count_caps.h"
#include "core/fail.h"
#include "exec/keeper.h"
#include "graphfit/core/bytes.h"

namespace graphfit {
namespace {

int64_t bulk_of(const PackSize& size) { return size.nodes + size.edges + size.graphs + size.tokens; }

/// One step on its way through the runner, with the packs that are left to run.
class StepRun {
 public:
  StepRun(Runner& runner, std::shared_ptr<Keeper> keeper, Step step, Mode mode)
      : runner_(runner), keeper_(std::move(keeper)), step_(std::move(step)), mode_(mode) {}
  StepRun(const StepRun&) = delete;
  StepRun& operator=(const StepRun&) = delete;
  ~StepRun() { runner_.set_chunking(planned_chunking_); }

  const Step& step() const { return step_; }
  bool is_done() const { return next_ == step_.num_packs(); }

  /// Does `work`, and returns whether it got its memory. If not, the step is ready for another attempt: from the start
  /// in training, since a failed backward pass has spoilt the gradient, and from the same pack in evaluation.
  bool attempt(const std::function<void()>& work) {
    std::string cause;
    try {
      work();
      return true;
    } catch (const std::exception& error) {
      if (!is_out_of_memory(error)) throw;
      const auto* from_torch = dynamic_cast<const c10::Error*>(&error);
      cause = from_torch != nullptr ? from_torch->what_without_backtrace() : error.what();
    }
    recover(cause);
    return false;
  }

  Pack fetch() const { return runner_.to_device(step_.pack(next_), step_.examples().share_a_graph()); }

  /// Runs the next pack, and returns its outputs in evaluation. It changes nothing here unless it succeeds.
  Tensor run(const Pack& pack) {
    PackReport report{step_.pack_size(next_), step_.predicted_bytes(next_)};
    const int64_t before = keeper_ ? keeper_->memory().used() : 0;
    if (keeper_) keeper_->memory().take_peak_used();
    const PassResult pass = runner_.run(pack, mode_, step_.number());
    if (keeper_) {
      const int64_t own_data = keeper_->survey(mode_).model.input(report.size);
      report.measured_bytes = keeper_->memory().take_peak_used() - before + own_data;
      keeper_->observe(mode_, report.size, report.measured_bytes);
    }
    // Summed on the device, so that only the end of a step waits for it.
    const Tensor loss = pass.loss.sum.to(at::kDouble);
    loss_ = loss_.defined() ? loss_ + loss : loss;
    result_.weight += pass.loss.weight;
    result_.packs.push_back(report);
    ++next_;
    return pass.outputs;
  }

  double weight() const { return result_.weight; }
  StepResult finish() {
    result_.loss = result_.weight > 0 ? loss_.item<double>() / result_.weight : 0;
    return result_;
  }

 private:
  void recover(const std::string& cause) {
    const int64_t failed = std::min(next_, step_.num_packs() - 1);
    const PackSize size = step_.pack_size(failed);
    const bool can_split = !step_.examples().share_a_graph() && size.graphs > 1;
    if (!can_split && !failed_alone_.insert(step_.draws(failed)[0].position).second) give_up(failed, cause);
    if (!can_split)
      runner_.set_chunking({std::min(planned_chunking_.tokens, leanest_chunking.tokens), Recompute::layers});

    // Where splitting would change the maths, the packs first get a try without the prefetched one beside them.
    const bool split = can_split && (mode_ != Mode::train || result_.retries > 0 || runner_.split_dependence().empty());
    const int64_t largest = split ? bulk_of(size) * 2 / 3 : INT64_MAX;
    step_ = step_.repacked(mode_ == Mode::train ? 0 : failed,
                           [&](const PackSize& pack) { return bulk_of(pack) <= largest; });
    next_ = 0;
    ++result_.retries;
    if (mode_ == Mode::train) {
      loss_.reset();
      result_.weight = 0;
      result_.packs.clear();
      runner_.drain_failed_backward();
      runner_.restore_buffers();
    }
    if (keeper_ && can_split) keeper_->observe_failure(mode_, size);
  }

  [[noreturn]] void give_up(int64_t pack, const std::string& cause) {
    runner_.drain_failed_backward();
    if (mode_ == Mode::train) runner_.restore_buffers();
    const Candidate culprit{&step_.examples(), {step_.draws(pack)[0]}, step_.pack_size(pack)};
    const bool has_run_short = keeper_ && keeper_->memory().available() < keeper_->allowance().bytes;
    fail<DoesNotFit>(
        "{} ({}) ran out of memory twice on its own: {}\n{}", culprit.name(), describe_size(culprit.size), cause,
        has_run_short ? describe_shortage(keeper_->memory()) + " Free memory there, or choose another device."
                      : "Raise memory.budget; graphfit plan shows what the job needs.");
  }

  Runner& runner_;
  std::shared_ptr<Keeper> keeper_;
  Step step_;
  Mode mode_;
  Chunking planned_chunking_ = runner_.chunking();
  int64_t next_ = 0;
  std::set<int64_t> failed_alone_;  // positions in the step
  Tensor loss_;
  StepResult result_;
};

StepResult run_forward(StepRun& run, const Executor::Visit& visit) {
  while (!run.is_done()) {
    std::optional<Pack> pack;
    Tensor outputs;
    const bool has_run = run.attempt([&] {
      Pack fetched = run.fetch();
      outputs = run.run(fetched);
      pack = std::move(fetched);
    });
    // Outside the attempt, since what `visit` has done cannot be undone.
    const at::NoGradGuard no_gradients;
    if (has_run && visit) visit(outputs, *pack);
  }
  return run.finish();
}

}  // namespace

Executor::Executor(std::shared_ptr<Model> model, Objective objective, uint64_t seed)
    : runner_(std::make_unique<Runner>(std::move(model), std::move(objective), seed)) {}
Executor::Executor(Executor&&) noexcept = default;
Executor& Executor::operator=(Executor&&) noexcept = default;
Executor::~Executor() = default;

Model& Executor::model() const { return runner_->model(); }
at::Device Executor::device() const { return runner_->device(); }

StepResult Executor::accumulate(const Step& step) {
  StepRun run(*runner_, keeper_.lock(), step, Mode::train);
  runner_->save_buffers();
  const auto whole_step = [&] {
    runner_->zero_gradients();
    while (!run.is_done()) {
      const Pack pack = run.fetch();
      if (run.step().num_packs() > 1) runner_->find_split_dependence(pack);
      run.run(pack);
    }
    if (run.weight() > 0) runner_->gradients().div_(run.weight());
  };
  while (!run.attempt(whole_step)) {
  }
  if (exact_ && run.step().num_packs() > 1 && !runner_->split_dependence().empty()) {
    exact_ = false;
    warn(fmt::format("a step was split into packs, which changes the result here: {}.", runner_->split_dependence()));
  }
  return run.finish();
}

const Chunking& Executor::chunking() const { return runner_->chunking(); }

void Executor::set_chunking(const Chunking& chunking) { runner_->set_chunking(chunking); }

void Executor::clip_gradients(double max_norm) {
  const Tensor& gradients = runner_->gradients();
  gradients.mul_(gradients.norm().reciprocal_().mul_(max_norm).clamp_max_(1));
}

StepResult Executor::infer(const Step& step, const Visit& visit) {
  StepRun run(*runner_, keeper_.lock(), step, Mode::evaluate);
  return run_forward(run, visit);
}

StepResult Executor::replay(const Step& step, const Visit& visit) {
  StepRun run(*runner_, nullptr, step, Mode::replay);  // it takes less than training, and so teaches a budget nothing
  runner_->save_buffers();
  const auto restores = c10::make_scope_exit([&] { runner_->restore_buffers(); });
  return run_forward(run, visit);
}

}  // namespace graphfit
