#include "graphfit/exec/executor.h"

#include <c10/util/ScopeExit.h>

#include "core/fail.h"
#include "exec/step/step_run.h"
#include "memory/device_memory.h"
#include "ranks/collectives.h"

namespace graphfit {
namespace {

Executor::VisitHeads of_first_head(const Model& model, const Executor::Visit& visit) {
  if (!visit) return {};
  return [&visit, &name = model.heads()[0].name](const Outputs& outputs, const Pack& pack) {
    visit(outputs.at(name), pack);
  };
}

QueuedStep run_forward(StepRun& run, const Executor::VisitHeads& visit, bool queues) {
  while (!run.is_done()) {
    std::vector<StepRun::Ran> packs;
    run.attempt([&] { packs = run.advance(); });
    // Outside the attempt, since what `visit` has done cannot be undone.
    const at::NoGradGuard no_gradients;
    for (size_t i = 0; visit && i < packs.size(); ++i) {
      Pack pack = packs[i].pack();
      pack.draws = packs[i].draws;
      visit(packs[i].outputs, pack);
    }
  }
  while (!run.attempt([&] { run.take_step_loss(); })) {
  }
  return run.finish(queues);
}

}  // namespace

Executor::Executor(std::shared_ptr<Model> model, Objective objective, uint64_t seed)
    : runner_(std::make_unique<Runner>(std::move(model), std::move(objective), seed)) {
  connect_device(device(), identity_of(device()));
}
Executor::Executor(std::shared_ptr<Model> model, StepObjective objective, uint64_t seed)
    : runner_(std::make_unique<Runner>(std::move(model), std::move(objective), seed)) {
  connect_device(device(), identity_of(device()));
}
Executor::Executor(Executor&&) noexcept = default;
Executor& Executor::operator=(Executor&&) noexcept = default;
Executor::~Executor() = default;

Model& Executor::model() const { return runner_->model(); }
at::Device Executor::device() const { return runner_->device(); }

StepResult Executor::accumulate(const Step& step) {
  return StepQueue(*this, /*may_queue=*/false).accumulate(step).result;
}

const Chunking& Executor::chunking() const { return runner_->chunking(); }

void Executor::set_chunking(const Chunking& chunking) { runner_->set_chunking(chunking); }

void Executor::set_profile(std::shared_ptr<Profile> profile) { runner_->set_profile(std::move(profile)); }
Profile* Executor::profile() const { return runner_->profile(); }

void Executor::clip_gradients(double max_norm) { runner_->clip_gradients(max_norm); }

StepResult Executor::infer(const Step& step, const Visit& visit) {
  return infer_heads(step, of_first_head(model(), visit));
}

StepResult Executor::infer_heads(const Step& step, const VisitHeads& visit) {
  return StepQueue(*this, /*may_queue=*/false).infer(step, visit).result;
}

StepResult Executor::replay(const Step& step, const Visit& visit) {
  StepRun run(*runner_, ledger_.lock(), step, Mode::replay);
  runner_->save_buffers();
  const auto restores = c10::make_scope_exit([&] { runner_->restore_buffers(); });
  return run_forward(run, of_first_head(model(), visit), /*queues=*/false).result;
}

StepQueue::StepQueue(Executor& executor, bool may_queue)
    : executor_(executor),
      queues_(may_queue && executor.device().is_cuda() && (Ranks::count() == 1 || gpus_are_connected())) {}

QueuedStep StepQueue::accumulate(const Step& step) const {
  Runner& runner = *executor_.runner_;
  StepRun run(runner, executor_.ledger_.lock(), step, Mode::train);
  runner.save_buffers();
  while (!run.attempt([&] { run.accumulate(); })) {
  }
  if (run.is_shared_by_ranks()) runner.enter("waiting for ranks");
  QueuedStep queued = run.finish(queues_);
  if (run.is_shared_by_ranks()) {
    runner.enter("summing over ranks");
    runner.sum_gradients_over_ranks();
    runner.take_first_ranks_buffers();
  }
  runner.enter("optimizer");
  if (queued.result.weight > 0) runner.divide_gradients(queued.result.weight);
  if (run.is_split()) runner.split_dependence().try_objective(step.examples(), PlannedStep(step).options());
  if (executor_.exact_ && run.is_split() && !runner.split_dependence().cause().empty()) {
    executor_.exact_ = false;
    warn(fmt::format("a step ran in pieces, which changes the result here: {}.", runner.split_dependence().cause()));
  }
  return queued;
}

QueuedStep StepQueue::infer(const Step& step, const Executor::VisitHeads& visit) const {
  StepRun run(*executor_.runner_, executor_.ledger_.lock(), step, Mode::evaluate);
  return run_forward(run, visit, queues_);
}

int64_t StepQueue::spare_bytes(const Epoch& steps) const {
  const std::shared_ptr<BudgetLedger> ledger = executor_.ledger_.lock();
  if (!ledger) return 256 << 20;
  int64_t most = 0;
  for (const Step& step : steps) {
    for (int64_t i = 0; i < step.num_packs(); ++i) most = std::max(most, PlannedStep(step).predicted_bytes(i));
  }
  return ledger->room(Mode::evaluate) - most / 4 * 5;  // another pack may be on its way
}

}  // namespace graphfit
