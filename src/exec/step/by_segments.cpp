// The routes `split` and `streamed`, which go through a sweep.

#include "core/tensors.h"
#include "core/threads.h"
#include "exec/step/step_run.h"
#include "exec/sweep/chunks.h"
#include "exec/sweep/sweep.h"

namespace graphfit {

int64_t StepRun::chunk_elements() const {
  return std::max(
      (ledger_ ? ledger_->plan().streaming[planned()].chosen : StreamPlan()).chunk_elements >> chunk_halvings_,
      least_chunk_elements);
}

ActivationStore::Room StepRun::store_room(int64_t end) const {
  if (result_.retries > 0) return {};
  const bool makes_copies = runner_.device().is_cuda();
  if (!ledger_) return {INT64_MAX / 2, makes_copies ? INT64_MAX / 4 : 0};
  int64_t running = 0;
  int64_t copied = 0;  // a pack's rows between two segments are a small part of all that it holds
  for (int64_t i = next_; i < end; ++i) {
    const int64_t own =
        streams(i) ? ledger_->plan().streaming[planned()].chosen.chunk_bytes : step_.predicted_bytes(i) / 8 * 9;
    running = std::max(running, own);
    copied = std::max(copied, streams(i) ? own : own / 3);
  }
  const int64_t left = std::max<int64_t>(ledger_->room(planned()) - running, 0);
  return {left, makes_copies ? std::min(copied, left / 2) : 0};
}

std::vector<StepRun::Ran> StepRun::sweep_to(int64_t end) {
  std::vector<SweptSource> sources;
  int64_t largest = 0;
  for (int64_t i = next_; i < end; ++i) {
    largest = std::max(largest, runner_.largest_tensor(step_.pack_size(i)));
    sources.push_back({[step = step_, i] { return step.pack_without_prefetching(i); },
                       streams(i) ? std::optional(chunk_elements()) : std::nullopt, step_.options(),
                       step_.examples().share_a_graph(),
                       [this, i] { return step_.pack_on(runner_.residents(), i, /*may_prefetch=*/false); },
                       [this, i](int64_t room) { return step_.send_ahead(runner_.residents(), i, room); }});
  }
  const int64_t before = ledger_ ? ledger_->memory().used() : 0;
  if (ledger_) ledger_->memory().take_peak_used();
  exchanges_.start_again();
  const ShortTorchOps alone(largest);
  Sweep sweep(runner_, mode_, step_.number(), store_room(end), ranks_share_statistics() ? &exchanges_ : nullptr);
  std::vector<SweptResult> results;
  try {
    results = sweep.run(sources, step_.examples().samples_neighbors());
  } catch (const std::exception&) {
    running_ += static_cast<int64_t>(sweep.current());
    throw;
  }
  const int64_t measured = ledger_ ? ledger_->memory().take_peak_used() - before : 0;
  std::vector<Ran> ran;
  for (size_t i = 0; i < results.size(); ++i) {
    const Outputs& outputs = results[i].pass.outputs;
    ran.push_back({outputs,
                   [fetch = sources[i].fetch, outputs, is_streamed = streams(next_)] {
                     Pack pack = fetch();
                     const at::Device device = outputs.begin()->second.device();
                     if (!is_streamed) return pack.to(device);
                     pack.targets_on_cpu = std::exchange(pack.targets, transfer(pack.targets, device));
                     return pack;
                   },
                   step_.draws(next_)});
    record({step_.pack_size(next_), step_.predicted_bytes(next_), measured}, results[i].largest, results[i].pass.loss);
  }
  has_swept_ = true;
  return ran;
}

}  // namespace graphfit
