#include "graphfit/exec/executor.h"

#include <c10/util/ScopeExit.h>

#include "core/fail.h"
#include "exec/step_run.h"
#include "ranks/collectives.h"

namespace graphfit {
namespace {

StepResult run_forward(StepRun& run, const Executor::Visit& visit) {
  while (!run.is_done()) {
    std::vector<StepRun::Ran> packs;
    run.attempt([&] { packs = run.advance(); });
    // Outside the attempt, since what `visit` has done cannot be undone.
    const at::NoGradGuard no_gradients;
    for (size_t i = 0; visit && i < packs.size(); ++i) visit(packs[i].outputs, packs[i].pack());
  }
  return run.finish();
}

}  // namespace

Executor::Executor(std::shared_ptr<Model> model, Objective objective, uint64_t seed)
    : runner_(std::make_unique<Runner>(std::move(model), std::move(objective), seed)) {
  connect_device(device());
}
Executor::Executor(Executor&&) noexcept = default;
Executor& Executor::operator=(Executor&&) noexcept = default;
Executor::~Executor() = default;

Model& Executor::model() const { return runner_->model(); }
at::Device Executor::device() const { return runner_->device(); }

StepResult Executor::accumulate(const Step& step) {
  StepRun run(*runner_, keeper_.lock(), step, Mode::train);
  runner_->save_buffers();
  const auto whole_step = [&] {
    runner_->enter("optimizer");
    runner_->zero_gradients();
    while (!run.is_done()) run.advance();
  };
  while (!run.attempt(whole_step)) {
  }
  if (run.is_shared_by_ranks()) runner_->enter("waiting for ranks");
  StepResult result = run.finish();
  if (run.is_shared_by_ranks()) {
    runner_->enter("summing over ranks");
    sum_over_ranks(runner_->gradients());
    runner_->take_first_ranks_buffers();
  }
  runner_->enter("optimizer");
  if (result.weight > 0) runner_->divide_gradients(result.weight);
  if (exact_ && run.is_split() && !runner_->split_dependence().empty()) {
    exact_ = false;
    warn(fmt::format("a step ran in pieces, which changes the result here: {}.", runner_->split_dependence()));
  }
  return result;
}

const Chunking& Executor::chunking() const { return runner_->chunking(); }

void Executor::set_chunking(const Chunking& chunking) { runner_->set_chunking(chunking); }

void Executor::set_profile(std::shared_ptr<Profile> profile) { runner_->set_profile(std::move(profile)); }
Profile* Executor::profile() const { return runner_->profile(); }

void Executor::clip_gradients(double max_norm) {
  const Tensor& gradients = runner_->gradients();
  gradients.mul_(gradients.norm().reciprocal_().mul_(max_norm).clamp_max_(1));
}

StepResult Executor::infer(const Step& step, const Visit& visit) {
  StepRun run(*runner_, keeper_.lock(), step, Mode::evaluate);
  return run_forward(run, visit);
}

StepResult Executor::replay(const Step& step, const Visit& visit) {
  StepRun run(*runner_, keeper_.lock(), step, Mode::replay);
  runner_->save_buffers();
  const auto restores = c10::make_scope_exit([&] { runner_->restore_buffers(); });
  return run_forward(run, visit);
}

}  // namespace graphfit
