#pragma once

#include "exec/budget/memory_plan.h"

namespace graphfit {

/// Measures what a workload's packs cost, by running some.
class Surveyor {
 public:
  Surveyor(Runner& runner, DeviceMemory& memory, const Workload& workload)
      : runner_(runner), memory_(memory), workload_(workload) {}

  Runner& runner() const { return runner_; }
  DeviceMemory& memory() const { return memory_; }
  /// Without those that are null.
  std::vector<const Examples*> parts_of(Mode mode) const;
  int64_t step_examples(Mode mode, const Examples& examples) const;
  /// Of a step of evenly spread examples.
  PackSize usual_step(Mode mode, const Examples& examples) const;

  /// With the runner's way to encode. Throws `DoesNotFit` if not even a tiny pack can run.
  ByMode<Survey> first_survey(int64_t budget) const;
  /// For another way to encode. Nothing as soon as an example does not fit. A mode that streams is left as it was.
  std::optional<ByMode<Survey>> survey_again(const MemoryPlan& plan) const;
  /// What the rows of a whole step and the loss on them take, once packs have been rehearsed. 0 for a loss that adds
  /// up.
  int64_t step_loss_bytes(int64_t budget) const;

 private:
  std::optional<Survey> survey(Mode mode, int64_t limit, bool is_repeat) const;
  std::optional<ByMode<Survey>> survey_under(int64_t limit, const MemoryPlan* earlier) const;

  Runner& runner_;
  DeviceMemory& memory_;
  const Workload& workload_;
};

/// The ways to encode, from the fastest to the leanest. Without encoders there is one.
std::vector<Chunking> chunkings_for(const Workload& workload, const Model& model);

}  // namespace graphfit
