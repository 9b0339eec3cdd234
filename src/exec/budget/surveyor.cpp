#include "exec/budget/surveyor.h"

#include "core/fail.h"
#include "graphfit/core/bytes.h"

namespace graphfit {

std::vector<const Examples*> Surveyor::parts_of(Mode mode) const {
  std::vector<const Examples*> parts;
  for (const auto& examples : mode == Mode::train ? workload_.training : workload_.evaluation) {
    if (examples) parts.push_back(examples.get());
  }
  return parts;
}

int64_t Surveyor::step_examples(Mode mode, const Examples& examples) const {
  const bool is_drawn = mode == Mode::train || workload_.training.empty();
  const int64_t draws = is_drawn ? workload_.draws.value_or(examples.count()) : examples.count();
  return mode == Mode::train || examples.level() == Level::graph || examples.samples_neighbors()
             ? workload_.batch.size.limit(draws, examples)
             : draws;
}

PackSize Surveyor::usual_step(Mode mode, const Examples& examples) const {
  const int64_t draws = step_examples(mode, examples);
  PackSize usual = examples.shared_size();
  for (int64_t i = 0; i < draws && examples.count() > 0; ++i)
    usual = usual + examples.size(i * examples.count() / draws);
  return usual;
}

std::optional<Survey> Surveyor::survey(Mode mode, int64_t limit, bool is_repeat) const {
  std::vector<std::vector<Candidate>> parts;
  int64_t most_examples = 1;
  for (const Examples* examples : parts_of(mode)) {
    parts.push_back(smallest_packs(*examples, step_examples(mode, *examples), workload_.batch));
    most_examples = std::max(most_examples, step_examples(mode, *examples));
  }
  return Prober(runner_, memory_, mode, limit, is_repeat).survey(parts, most_examples, workload_.batch);
}

std::optional<ByMode<Survey>> Surveyor::survey_under(int64_t limit, const MemoryPlan* earlier) const {
  const MemoryCap cap(memory_, limit);
  ByMode<Survey> surveys;
  for (const Mode mode : planned_modes) {
    std::optional<Survey> found =
        earlier != nullptr && earlier->streams(mode) ? earlier->leanest[mode] : survey(mode, limit, earlier != nullptr);
    if (!found) return std::nullopt;
    surveys[mode] = std::move(*found);
  }
  return surveys;
}

ByMode<Survey> Surveyor::first_survey(int64_t budget) const {
  // A budget with no room for any pack will be refused, but the refusal should still say what would work. Only then
  // may probes pass it, by enough for a tiny pack and the gradient of each weight.
  const int64_t tiny_probes =
      memory_.overhead().needed_for((4 << 20) + 2 * static_cast<int64_t>(runner_.gradients().nbytes()));
  const bool has_room = budget > memory_.used() + memory_.overhead().fixed;
  std::optional<ByMode<Survey>> found = has_room ? survey_under(budget, nullptr) : std::nullopt;
  if (!found) found = survey_under(std::max(budget, memory_.used() + tiny_probes), nullptr);
  if (found) return std::move(*found);
  fail<DoesNotFit>(
      "not even a pack of 16 nodes can run in a budget of {}, of which {} is taken before step one, beside {}.\n"
      "Raise memory.budget, or set it to auto and run graphfit plan to see what is needed.",
      format_bytes(budget), format_bytes(memory_.used()), describe_overhead(memory_.overhead().fixed));
}

std::optional<ByMode<Survey>> Surveyor::survey_again(const MemoryPlan& plan) const {
  return survey_under(plan.allowance.bytes, &plan);
}

int64_t Surveyor::step_loss_bytes(int64_t budget) const {
  const auto samples = runner_.take_row_samples();
  int64_t targets = 0;
  bool is_of_whole_part = false;
  for (const Mode mode : planned_modes) {
    for (const Examples* examples : samples.empty() ? std::vector<const Examples*>() : parts_of(mode)) {
      const bool takes_all =
          mode == Mode::evaluate && examples->level() != Level::graph && !examples->samples_neighbors();
      // Such a step is one pack, whose cost has been measured with its loss.
      if (workload_.batch.size.fills() && !takes_all && !examples->share_a_graph()) continue;
      const int64_t own = usual_step(mode, *examples).targets;
      if (own > targets) std::tie(targets, is_of_whole_part) = std::pair(own, takes_all);
    }
  }
  if (targets == 0) return 0;
  const int64_t before = memory_.used();
  try {
    const MemoryCap cap(memory_, std::max(budget, before + memory_.overhead().needed_for(4 << 20)));
    const NoTrace no_trace(runner_);
    const at::AutoGradMode with_gradients(true);
    memory_.take_peak_used();
    TensorMap rows;
    int64_t kept = 0;  // by the pieces, beside their joined copy
    for (const auto& [name, sample] : samples) {
      const auto count = static_cast<int64_t>(std::ceil(sample.for_each_target * static_cast<double>(targets) - 1e-6));
      const Tensor again =
          at::arange(count, sample.first.device()).remainder_(std::max<int64_t>(sample.first.size(0), 1));
      rows[name] = sample.first.detach().index_select(0, again).requires_grad_(sample.first.requires_grad());
      kept += 2 * static_cast<int64_t>(rows[name].nbytes());
    }
    if (const Tensor loss = runner_.step_objective()->of_step(rows).sum; loss.requires_grad()) loss.backward();
    runner_.zero_gradients();
    return (memory_.take_peak_used() - before + kept) / 4 * 5;  // other steps have other sizes
  } catch (const std::exception& error) {
    if (!is_out_of_memory(error)) throw;
  }
  runner_.drain_failed_backward();
  fail<DoesNotFit>(
      "the loss reads all {} targets of {} at once, which does not fit in a budget of {}.\n{}, or raise memory.budget.",
      targets, is_of_whole_part ? "the validation or test part" : "a step", format_bytes(budget),
      is_of_whole_part ? "Make that part smaller" : "Lower batch.size");
}

std::vector<Chunking> chunkings_for(const Workload& workload, const Model& model) {
  bool has_tokens = false;
  int64_t most = Chunking().tokens;
  bool may_keep = true;
  std::vector parts = workload.evaluation;
  parts.insert(parts.end(), workload.training.begin(), workload.training.end());
  for (const auto& examples : parts) {
    if (!examples) continue;
    for (int64_t i = 0; i < examples->count() && !has_tokens; ++i)
      has_tokens = (examples->shared_size() + examples->size(i)).tokens > 0;
    const bool may_pass_cap = workload.batch.max_tokens && workload.batch.oversize == Oversize::stream;
    if (!may_pass_cap && examples->shared_size().tokens <= workload.batch.max_tokens.value_or(INT64_MAX)) continue;
    most = std::min(most, *workload.batch.max_tokens);
    may_keep = false;
  }
  if (!has_tokens) return {{}};

  std::vector<Chunking> ways;
  // A recurrent encoder maps each distinct token once a chunk, and keeps to the cache whatever the chunk's size.
  const bool gains_from_size =
      std::ranges::any_of(
          model.modules(/*include_self=*/false),
          [](const auto& module) { return dynamic_cast<const RecurrentEncoder*>(module.get()) != nullptr; }) &&
      std::ranges::any_of(workload.training,
                          [&](const auto& part) { return part && part->shared_size().tokens >= 16 * most; });
  if (may_keep && gains_from_size) ways.push_back({4 * most, Recompute::none});
  if (may_keep) ways.push_back({most, Recompute::none});
  const int64_t least = std::min(most, leanest_chunking.tokens);
  for (int64_t tokens = most; tokens > least; tokens /= 4) ways.push_back({tokens, Recompute::chunks});
  ways.insert(ways.end(), {{least, Recompute::chunks}, {least, Recompute::layers}});
  return ways;
}

}  // namespace graphfit
