#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "exec/generators.h"
#include "exec/gradient_buffer.h"
#include "exec/gradient_cache.h"
#include "exec/job_scope.h"
#include "exec/split_dependence.h"
#include "exec/sweep/block_store.h"
#include "graph/on_gpu.h"
#include "graphfit/exec/executor.h"
#include "io/scratch.h"
#include "nn/ranking/touched_rows.h"
#include "nn/stage_shortcuts.h"

namespace graphfit {

/// A replay is the forward pass of training alone. A budget plans for the first two.
enum class Mode { train, evaluate, replay };

/// The way to encode that takes the least memory. Smaller chunks would save little, and cost much time.
inline constexpr Chunking leanest_chunking{1024, Recompute::layers};
/// The same, but with chunks no larger than those of `given`.
inline Chunking leanest_within(const Chunking& given) {
  return {std::min(given.tokens, leanest_chunking.tokens), leanest_chunking.recompute};
}

/// Is told where a pack is in its pass, so that memory can be measured between stages.
class PassListener {
 public:
  virtual ~PassListener() = default;
  /// Also the place to hook the stage's outputs for backward.
  virtual void after_stage(size_t stage, const State& state) = 0;
  virtual void after_loss() = 0;
  /// What remains is the work of encoders that recompute.
  virtual void after_backward() = 0;
};

struct PassResult {
  Outputs outputs;  ///< unless in training
  LossSum loss;     ///< detached
};

/// The tensor whose gradient is ready just before the stage that made `state` runs backward; undefined if it has none.
Tensor output_to_hook(const State& state);

/// What a pack really holds, in all its blocks.
PackSize nodes_and_edges(const Pack& pack);

/// Runs one pack through a model. Probes and real steps both go through it, so they allocate alike.
class Runner {
 public:
  Runner(std::shared_ptr<Model> model, Objective objective, uint64_t seed);
  Runner(std::shared_ptr<Model> model, StepObjective objective, uint64_t seed);

  /// The job that it was made in; null if there was none.
  const std::shared_ptr<JobEnvironment>& job() const { return job_; }
  Model& model() const { return *model_; }
  at::Device device() const { return gradients().device(); }
  const Chunking& chunking() const { return chunking_; }
  void set_chunking(const Chunking& chunking) { chunking_ = chunking; }

  const Tensor& gradients() const { return gradients_.values(); }
  void zero_gradients();
  void divide_gradients(double weight);
  void clip_gradients(double max_norm);
  void sum_gradients_over_ranks();

  Residents& residents() { return residents_; }
  /// A graph that all packs share is moved once and then kept.
  Pack to_device(Pack pack, bool shares_graph);
  /// Frees what stays on a GPU only to save time, and returns whether there was any.
  bool free_spare_residents();
  /// In training, adds the gradient of the pack's summed loss to the buffer.
  PassResult run(const Pack& pack, Mode mode, uint64_t step, PassListener* listener = nullptr);

  /// Frees what a backward pass that threw has left in LibTorch's queue, which may be most of the pack's memory.
  void drain_failed_backward();

  /// The model's buffers, such as running statistics, can be put back as they were. Neither call allocates.
  void save_buffers();
  void restore_buffers();
  /// Rank 0 has a pack in every step, so its running statistics are never behind.
  void take_first_ranks_buffers();

  SplitDependence& split_dependence() { return split_dependence_; }
  /// Whether a stage takes statistics over the step in such a way that its packs can share them.
  bool has_step_statistics() const { return has_step_statistics_; }

  /// Null for an objective that adds up over packs.
  const StepObjective* step_objective() const { return step_objective_ ? &*step_objective_ : nullptr; }
  /// Until it is set to null, each piece's loss is the cache's. Otherwise a pack counts as a whole step.
  void set_cache(GradientCache* cache) { cache_ = cache; }
  /// Of a pack that counts as a whole step, whatever the cache.
  LossSum own_loss(const Outputs& outputs, const Pack& pack);
  /// A few rows that a rehearsal gave its `StepObjective`, and the most that any had for each target.
  struct RowSample {
    Tensor first;
    double for_each_target = 0;
  };
  std::map<std::string, RowSample> take_row_samples() { return std::exchange(row_samples_, {}); }

  void set_profile(std::shared_ptr<Profile> profile) { profile_ = std::move(profile); }
  Profile* profile() const { return profile_.get(); }
  /// Tells the profile, if there is one.
  void enter(std::string_view part, bool is_backward = false) const {
    if (profile_) profile_->enter(part, is_backward);
  }

  // The parts of `run`, for a sweep.
  /// About the most elements that a tensor of the pack's pass may have.
  int64_t largest_tensor(const PackSize& size) const;
  void set_mode(Mode mode);
  Context context_for(const Pack& pack, uint64_t step) const;
  /// Only while `PinnedGenerators` lives. `piece` names the rows, and `summary` is for a stage that is `Summarized`.
  State run_stage(size_t stage, const Graph& graph, const State& state, Context& context, uint64_t piece,
                  const Tensor& summary = {});
  /// From the last stage's state on.
  PassResult finish(const Pack& pack, State state, Context& context, Mode mode, PassListener* listener = nullptr);
  bool is_rehearsing() const { return is_rehearsing_; }
  /// Runs `from_outputs`, which starts a backward pass, and then `Context::after_backward`.
  void backward(Context& context, const std::function<void()>& from_outputs);
  const detail::StageShortcuts& shortcuts() const { return shortcuts_; }
  BlockStore& blocks() { return blocks_; }
  const std::shared_ptr<ScratchSpace>& scratch() const { return scratch_; }

 private:
  friend class NoTrace;
  friend class PinnedGenerators;

  void sample_rows(const TensorMap& rows, int64_t targets);
  /// Runs `run_forward`, and in training counts its time and that of its backward for the stage.
  template <class Forward>
  State profiled(const Stage& stage, const State& input, const Forward& run_forward) const;

  std::shared_ptr<Model> model_;
  detail::StageShortcuts shortcuts_{*model_};
  std::shared_ptr<JobEnvironment> job_ = JobScope::current();
  Objective objective_;
  std::optional<StepObjective> step_objective_;
  GradientCache* cache_ = nullptr;
  std::map<std::string, RowSample> row_samples_;
  uint64_t seed_;
  Chunking chunking_;
  std::shared_ptr<Profile> profile_;
  bool is_rehearsing_ = false;
  GradientBuffer gradients_{model_->parameters()};
  std::vector<std::shared_ptr<TouchedRows>> tables_;
  std::vector<Tensor> buffers_;
  std::vector<Tensor> saved_buffers_;
  Residents residents_{device()};
  BlockStore blocks_;
  Tensor reserve_;  // on the device; freed to make room for `drain_failed_backward`
  SplitDependence split_dependence_{*this};
  bool has_step_statistics_ = false;
  bool has_encoder_ = false;
  bool pairs_nodes_ = false;  // a stage may relate each node to all of its graph
  int64_t widest_row_ = 1;
  const Generators* pinned_ = nullptr;
  std::shared_ptr<ScratchSpace> scratch_ = std::make_shared<ScratchSpace>();
};

/// Makes each pass a rehearsal, unless its numbers matter, and undoes what they do to the model's buffers, its mode and
/// LibTorch's generators.
class NoTrace {
 public:
  explicit NoTrace(Runner& runner, bool rehearses = true);
  NoTrace(const NoTrace&) = delete;
  NoTrace& operator=(const NoTrace&) = delete;
  ~NoTrace();

  /// Whether anything has drawn from the generators since this was made.
  bool generators_moved() const { return generators_.have_moved(); }

 private:
  Runner& runner_;
  bool was_training_;
  bool was_rehearsing_;
  Generators generators_;
};

/// While it lives, a stage that draws from LibTorch's generators gets the same numbers each time it runs on a piece.
class PinnedGenerators {
 public:
  explicit PinnedGenerators(Runner& runner) : runner_(runner), generators_(runner.device()) {
    runner.pinned_ = &generators_;
  }
  PinnedGenerators(const PinnedGenerators&) = delete;
  PinnedGenerators& operator=(const PinnedGenerators&) = delete;
  ~PinnedGenerators() { runner_.pinned_ = nullptr; }

 private:
  Runner& runner_;
  Generators generators_;
};

}  // namespace graphfit
