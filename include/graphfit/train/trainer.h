#pragma once

#include <memory>
#include <string>
#include <vector>

#include <filesystem>
#include <map>
#include "graphfit/data/prepare.h"
#include "graphfit/exec/budget.h"
#include "graphfit/train/config.h"
#include "graphfit/train/evaluate.h"

namespace graphfit {

struct StepReport {
  int64_t epoch = 0;  ///< from 1
  int64_t step = 0;   ///< from 1 to `steps`
  int64_t steps = 0;
  StepResult result{};
};

struct EpochReport {
  int64_t epoch = 0;  ///< from 1
  double train_loss = 0;
  double lr_factor = 1;  ///< from the warm-up and the schedule, in the last step
  Scores val{};          ///< empty if this epoch was not evaluated
  bool is_best = false;
  double train_seconds = 0;  ///< sampling and collation included, evaluation not
  int64_t steps = 0;
  int64_t packs = 0;
  int64_t max_pack_nodes = 0;
  int64_t max_pack_edges = 0;
  std::optional<int64_t> peak_bytes{};  ///< cached blocks and evaluation included; known where there is a budget
  int64_t rss_bytes = 0;
  int64_t retries = 0;
  int64_t skipped = 0;
};

/// What a score is to be measured against, and how far chance could move it.
struct Yardstick {
  std::string metric;
  std::string
      baseline;  ///< "constant", "always_yes", "last_value", "popularity" or "repeats"; empty if the task has none
  bool higher_is_better = true;
  double val = 0;  ///< the baseline's score
  double test = 0;
  /// On each bootstrap resample of the test split, or else of the validation split, how far the model's score and the
  /// baseline's lie from their own.
  std::vector<double> model_shifts{};
  std::vector<double> baseline_shifts{};
};

/// Of a task or head with two classes, one label, or links.
struct DecisionReport {
  std::string head;
  std::string positive_class;  ///< empty unless there are classes
  double threshold = 0;        ///< chosen on validation; NaN if that lacks a class
};

/// The scores are those of the best epoch.
struct Summary {
  int64_t best_epoch = 0;
  Scores val;
  Scores test;
  int64_t parameters = 0;
  int64_t cut_tokens = 0;  ///< by `max_length`
  std::string device;
  std::string kernels;
  int64_t ranks = 1;
  std::optional<int64_t> budget_bytes;  ///< this and the peak are the largest of any rank
  std::optional<int64_t> peak_bytes;
  std::map<int64_t, int64_t> packs_by_nodes;  ///< how many training packs had about that many
  std::map<int64_t, int64_t> packs_by_edges;
  bool exact = true;                  ///< false when the caps changed the maths
  std::vector<Yardstick> yardsticks;  ///< one for each metric, on rank 0
  std::vector<DecisionReport> decisions;
  std::vector<std::string> leaks;  ///< see `PreparedData::leaks`
};

class Trainer;
struct Job;

/// Is told how a run goes. It may throw to end the run.
class Observer {
 public:
  virtual ~Observer() = default;
  virtual void on_start(const Trainer& /*trainer*/) {}
  /// The step's gradient is in each parameter's `grad()`, summed over all ranks and not yet clipped, and may be
  /// changed.
  virtual void before_update(const Trainer& /*trainer*/, const StepReport& /*report*/) {}
  virtual void on_step(const Trainer& /*trainer*/, const StepReport& /*report*/) {}
  /// On a GPU the host has to wait for each step's loss. If no observer reads it, none is waited for, and it is NaN.
  virtual bool reads_step_losses() const { return true; }
  virtual void on_epoch(const Trainer& /*trainer*/, const EpochReport& /*report*/) {}
  /// What the best weights (of the first head) give on the test split, or else on the validation split, some rows at a
  /// time.
  virtual void on_outputs(const Trainer& /*trainer*/, const Tensor& /*outputs*/, const Tensor& /*targets*/) {}
  virtual void on_finish(const Trainer& /*trainer*/, const Summary& /*summary*/) {}
};

/// One run of a config. It writes no files unasked; `train` in app/run.h adds the run directory and progress.
///
/// Its cap, kernels and random numbers hold only within its own calls and its executor's, and its budget leaves out the
/// tensors of other trainers. So several can take turns in one thread, and each gives what it would alone.
class Trainer {
 public:
  /// Builds everything, so that a job that cannot work fails here. The config must have one seed and one fold.
  /// With a checkpoint of the same job, `fit` goes on from there.
  explicit Trainer(const Config& config, const std::filesystem::path& checkpoint = {});
  /// The same on a dataset in memory, in place of `data.path`.
  Trainer(const Config& config, Dataset dataset, const std::filesystem::path& checkpoint = {});
  Trainer(const Trainer&) = delete;
  Trainer& operator=(const Trainer&) = delete;
  ~Trainer();

  /// Trains until the last epoch or until patience runs out, and leaves the best epoch's weights in the model.
  Summary fit(const std::vector<Observer*>& observers = {});
  /// Trains one more epoch, and returns false if none was left. `fit` then does the rest, and finishes the run.
  bool fit_epoch(const std::vector<Observer*>& observers = {});
  /// Tensors of your own, which checkpoints hold. In a resumed run they are there again, on the CPU, as rank 0 had
  /// them.
  TensorMap& state() const;
  /// For an observer to call after a step or an epoch. The write is atomic. All ranks call it, and rank 0 writes.
  void save_checkpoint(const std::filesystem::path& path) const;

  const Config& config() const;
  const PreparedData& data() const;
  Model& model() const;
  Executor& executor() const;
  /// Of the training split.
  const Loader& loader() const;
  /// Null on the CPU without `install_arena`, where `memory.budget` must be auto and nothing is capped.
  const Budget* budget() const;

 private:
  friend const Job& job_of(const Trainer& trainer);

  void build(const Config& config, const std::function<Dataset()>& load, const std::filesystem::path& checkpoint);

  std::unique_ptr<Job> job_;
};

}  // namespace graphfit
