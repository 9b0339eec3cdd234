// The order in which a plan's choices are made.

#include "exec/budget/kept_on_gpu.h"
#include "exec/budget/stream_choice.h"
#include "graphfit/nn/pretrained_encoder.h"

namespace graphfit {
namespace {

/// cuBLAS takes a workspace for each thread that uses it, forward and backward, and keeps it.
void use_blas(const at::TensorOptions& options) {
  const at::AutoGradMode with_gradients(true);
  const Tensor weight = at::ones({8, 8}, options).requires_grad_();
  at::linear(weight, weight, weight[0]).mm(weight).sum().backward();
}

// More packs cost less time than encoding twice, so recomputing is for when a single example needs it.
void choose_chunking(const Surveyor& surveyor, const Workload& workload, MemoryPlan& plan) {
  for (const Chunking& faster : chunkings_for(workload, surveyor.runner().model())) {
    if (faster == plan.chunking) break;
    surveyor.runner().set_chunking(faster);
    std::optional<ByMode<Survey>> found = surveyor.survey_again(plan);
    const auto fits = [&](Mode mode) {
      return plan.streams(mode) || (!(*found)[mode].is_estimate() && (*found)[mode].largest_bytes <= plan.room());
    };
    if (!found || !std::ranges::all_of(planned_modes, fits)) continue;
    plan.surveys = std::move(*found);
    plan.chunking = faster;
    break;
  }
  surveyor.runner().set_chunking(plan.chunking);
}

void name_resident_parts(const Runner& runner, const std::vector<NamedBytes>& known, MemoryPlan& plan) {
  int64_t parameters = 0;
  for (const auto& [name, tensor] : weights_of(runner.model())) parameters += static_cast<int64_t>(tensor.nbytes());
  for (const auto& item : runner.model().named_modules("", /*include_self=*/false)) {
    const auto* encoder = dynamic_cast<const PretrainedEncoder*>(item.value().get());
    if (encoder == nullptr) continue;
    for (const Tensor& parameter : encoder->parameters())
      plan.freezable_share += static_cast<double>(parameter.nbytes()) / static_cast<double>(parameters);
  }
  std::vector<NamedBytes>& parts = plan.resident_parts;
  parts = {{"data", plan.resident},
           {"parameters", parameters},
           {"gradients", static_cast<int64_t>(runner.gradients().nbytes())}};
  parts.insert(parts.end(), known.begin(), known.end());
  for (const NamedBytes& part : std::span(parts).subspan(1)) parts[0].bytes -= part.bytes;
  // Tensors made before the arena was installed are real, but lie outside the budget.
  parts[0].bytes = std::max<int64_t>(parts[0].bytes, 0);
}

}  // namespace

MemoryPlan plan_memory(Runner& runner, DeviceMemory& memory, Workload workload, const BudgetSize& size) {
  MemoryPlan plan{resolve_budget(size, memory, workload.earlier_budget), memory.overhead(), workload.batch};
  runner.free_spare_residents();  // those of an earlier budget
  if (runner.device().is_cuda()) {
    const int64_t before = memory.used();
    use_blas(runner.gradients().options());
    if (memory.used() > before) workload.known.push_back({"cublas_workspaces", memory.used() - before});
    plan.splits_keep_packs = runner.has_step_statistics();
  }
  runner.set_chunking(plan.chunking = chunkings_for(workload, runner.model()).back());

  const Surveyor surveyor(runner, memory, workload);
  StreamChoice streams(surveyor, plan);
  plan.leanest = plan.surveys = surveyor.first_survey(plan.allowance.bytes);
  plan.set_aside = surveyor.step_loss_bytes(plan.allowance.bytes);
  if (plan.set_aside > 0) workload.known.push_back({"loss_over_a_step", plan.set_aside});
  plan.resident = memory.used() + plan.set_aside;
  streams.decide();
  plan.resident = memory.used() + plan.set_aside;
  name_resident_parts(runner, workload.known, plan);
  if (plan.minimum(Oversize::error) <= plan.allowance.bytes) choose_chunking(surveyor, workload, plan);
  streams.choose_chunks();
  runner.take_row_samples();

  const MemoryCap cap(memory, plan.allowance.bytes);
  for (const Examples* examples : surveyor.parts_of(Mode::train))
    runner.split_dependence().try_objective(*examples, workload.batch);
  plan.split_dependence = runner.split_dependence().cause();
  memory.release_cached();
  if (runner.device().is_cuda() && plan.fits()) plan.kept_parts = keep_what_fits(surveyor, plan);
  return plan;
}

}  // namespace graphfit
