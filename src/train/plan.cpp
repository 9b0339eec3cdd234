#include "graphfit/train/plan.h"

#include "batching/planned_step.h"
#include "core/fail.h"
#include "exec/budget/ledger.h"
#include "memory/device_name.h"
#include "train/job.h"
#include "train/outside_budget.h"

namespace graphfit {
namespace {

/// The pack that takes the most, with the one that waits beside it.
struct HighestPack {
  PackSize size;
  int64_t running = 0;
  int64_t prefetched = 0;

  int64_t bytes() const { return running + prefetched; }
  void offer(const Step& given) {
    const PlannedStep step(given);
    for (int64_t i = 0; i < step.num_packs(); ++i) {
      const HighestPack pack{step.pack_size(i), step.predicted_bytes(i), step.prefetched_bytes(i)};
      if (pack.bytes() > bytes()) *this = pack;
    }
  }
};

Plan::Steps plan_steps(const Job& job, HighestPack& highest) {
  constexpr int64_t most_draws = 1'000'000;  // keeps planning within about a second
  const MemoryPlan& memory = ledger_of(*job.budget).plan();
  Plan::Steps found;
  found.skipped_examples = std::ssize(job.train->oversized());
  int64_t steps = 0;
  int64_t packs = 0;
  for (int64_t draws = 0; found.epochs < job.config.train.epochs && draws < most_draws; ++draws) {
    const Epoch epoch = job.train->epoch(++found.epochs);
    for (int64_t index = 0; index < epoch.size(); ++index) {
      const Step& step = epoch[index];
      highest.offer(step);
      ++steps;
      packs += step.num_packs();
      found.max_packs = std::max(found.max_packs, step.num_packs());
      for (int64_t i = 0; i < step.num_packs(); ++i) draws += std::ssize(step.draws(i));
      const int64_t uncapped = memory.resident + memory.surveys[Mode::train].model.peak(step.size());
      if (uncapped <= found.worst_uncapped_bytes) continue;
      found.worst_uncapped_bytes = uncapped;
      found.worst_epoch = found.epochs;
      found.worst_step = index + 1;
      found.worst_size = step.size();
    }
  }
  found.per_epoch = static_cast<double>(steps) / static_cast<double>(found.epochs);
  found.mean_packs = static_cast<double>(packs) / static_cast<double>(std::max<int64_t>(steps, 1));
  return found;
}

std::vector<Plan::Stage> plan_stages(const Model& model, const CostModel& cost, const PackSize& size) {
  const std::vector<int64_t> in_use = cost.after_stage(size);
  std::map<std::string, int64_t> parameter_bytes;
  const auto module_of = [](const std::string& path) { return path.substr(0, path.find('.')); };
  for (const auto& [name, tensor] : weights_of(model))
    parameter_bytes[module_of(name)] += static_cast<int64_t>(tensor.nbytes());

  std::vector<Plan::Stage> stages;
  for (size_t i = 0; i < model.stages().size(); ++i) {
    // The links of a chain count as one.
    const std::string name = module_of(model.stages()[i]->path());
    if (stages.empty() || stages.back().name != name) stages.push_back({name, parameter_bytes[name]});
    Plan::Stage& stage = stages.back();
    if (!in_use.empty()) stage.activation_bytes += in_use[i] - (i == 0 ? cost.input(size) : in_use[i - 1]);
  }
  return stages;
}

Plan plan_job(Job& job) {
  const Config& config = job.config;
  if (!job.budget) fail("planning on the CPU needs graphfit's allocator. Call graphfit::install_arena() first.");
  const MemoryPlan& memory = ledger_of(*job.budget).plan();
  const Survey& training = memory.surveys[Mode::train];
  const Oversize oversize = config.batch.oversize;

  Plan result;
  result.device = choose_device_within(config.device, config.memory.budget).description;
  result.budget_bytes = memory.allowance.bytes;
  result.budget_source = memory.allowance.source;
  result.min_budget_bytes = memory.minimum(oversize);
  result.min_is_estimate = (training.is_estimate() || job.data.train->samples_neighbors()) &&
                           !memory.needs_streaming(Mode::train, oversize) &&
                           memory.needed(Mode::train, oversize) == memory.needed(Mode::train, Oversize::error);
  result.room_bytes = std::max<int64_t>(memory.room(), 0);
  result.overhead_bytes =
      result.min_budget_bytes - memory.resident - memory.overhead.room_in(result.min_budget_bytes - memory.resident);
  if (!config.model.encoder.empty()) result.chunking = memory.chunking;
  result.refusal = explain_refusal(memory, ledger_of(*job.budget).memory());
  for (const Candidate& example : training.largest) {
    result.largest.push_back({example.name(), example.size, training.model.probed_peak(example.size)});
  }

  // A job that does not fit is shown as it would run at its minimum.
  HighestPack highest{{}, memory.needed(Mode::train, oversize)};
  if (!memory.needs_streaming(Mode::train, oversize)) {
    const Candidate& alone = oversize == Oversize::skip ? *training.smallest : training.largest.front();
    highest = {alone.size, training.model.peak(alone.size)};
  }
  HighestPack in_evaluation{{}, memory.needed(Mode::evaluate, oversize)};
  if (result.refusal.empty()) {
    job.make_loaders();
    highest = {};
    result.steps = plan_steps(job, highest);
    for (const Loader* part : {&*job.val, &*job.test}) {
      for (const Step& step : part->epoch(0)) in_evaluation.offer(step);
    }
    result.why_inexact = job.why_inexact();
    for (const Mode mode : {Mode::evaluate, Mode::train}) {
      if (!memory.streams(mode)) continue;
      const StreamPlan& own = memory.streaming[mode].chosen;
      result.streaming = {mode == Mode::train, memory.most_chunk_edges(mode), own.stored_bytes,
                          own.chunk_bytes + own.stored_bytes - memory.streamed_peak(mode)};
    }
    if ((result.steps->max_packs > 1 || memory.streams(Mode::train)) && !memory.split_dependence.empty()) {
      result.why_inexact = "steps are split, and " + memory.split_dependence;
    }
  }

  const int64_t collated = std::min(training.model.input(highest.size), highest.running);
  result.parts = memory.resident_parts;
  result.parts.insert(result.parts.end(), memory.kept_parts.begin(), memory.kept_parts.end());
  result.parts.insert(result.parts.end(),
                      {{"pack", collated},
                       {"activations", highest.running - collated},
                       {"prefetched_pack", highest.prefetched},
                       {"evaluation", std::max<int64_t>(in_evaluation.bytes() - highest.bytes(), 0)}});
  for (const NamedBytes& part : result.parts) result.predicted_peak_bytes += part.bytes;
  result.stages =
      plan_stages(job.executor.model(), memory.streams(Mode::train) ? CostModel() : training.model, highest.size);
  return result;
}

}  // namespace

Plan plan(const Config& config) {
  Config unchecked = config;
  unchecked.memory.check = false;
  Plan neediest;
  HostWatch watch;
  for_each_distinct_job(unchecked, [&](Job& job) {
    watch.note_lasting_heap();
    Plan found = plan_job(job);
    watch.list_in(found, job);
    if (found.min_budget_bytes > neediest.min_budget_bytes) neediest = std::move(found);
  });
  return neediest;
}

}  // namespace graphfit
