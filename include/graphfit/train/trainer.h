#pragma once

#include <memory>
#include <string>
#include <vector>

#include "graphfit/data/prepare.h"
#include "graphfit/exec/budget.h"
#include "graphfit/train/config.h"
#include "graphfit/train/evaluate.h"

namespace graphfit {

struct EpochReport {
  int64_t epoch = 0;  ///< from 1
  double train_loss = 0;
  double lr_factor = 1;  ///< from the warm-up and the schedule, in the last step
  Scores val;            ///< empty if this epoch was not evaluated
  bool is_best = false;
  double train_seconds = 0;  ///< sampling and collation included, evaluation not
  int64_t steps = 0;
  int64_t packs = 0;
  int64_t max_pack_nodes = 0;
  int64_t max_pack_edges = 0;
  std::optional<int64_t> peak_bytes;  ///< cached blocks and evaluation included; known where there is a budget
  int64_t rss_bytes = 0;
  int64_t retries = 0;
  int64_t skipped = 0;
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
  std::optional<int64_t> budget_bytes;
  std::optional<int64_t> peak_bytes;
  bool exact = true;  ///< false when the caps changed the maths
};

class Trainer;
struct Job;

/// Is told how a run goes.
class Observer {
 public:
  virtual ~Observer() = default;
  virtual void on_start(const Trainer& /*trainer*/) {}
  /// `step` counts from 1 to `steps`.
  virtual void on_step(int64_t /*epoch*/, int64_t /*step*/, int64_t /*steps*/, const StepResult& /*result*/) {}
  virtual void on_epoch(const Trainer& /*trainer*/, const EpochReport& /*report*/) {}
  /// What the best weights give on the test split, or else on the validation split, some rows at a time.
  virtual void on_outputs(const Trainer& /*trainer*/, const Tensor& /*outputs*/, const Tensor& /*targets*/) {}
  virtual void on_finish(const Trainer& /*trainer*/, const Summary& /*summary*/) {}
};

/// One run of a config. It writes no files; `train` in app/run.h adds the run directory and progress.
class Trainer {
 public:
  /// Builds everything, so that a job that cannot work fails here. The config must have one seed and one fold.
  explicit Trainer(const Config& config);
  /// The same on a dataset in memory, in place of `data.path`.
  Trainer(const Config& config, Dataset dataset);
  Trainer(const Trainer&) = delete;
  Trainer& operator=(const Trainer&) = delete;
  ~Trainer();

  /// Trains until the last epoch or until patience runs out, and leaves the best epoch's weights in the model.
  Summary fit(const std::vector<Observer*>& observers = {});

  const Config& config() const;
  const PreparedData& data() const;
  Model& model() const;
  Executor& executor() const;
  /// Of the training split.
  const Loader& loader() const;
  /// Null on the CPU without `install_arena`, where `memory.budget` must be auto and nothing is capped.
  const Budget* budget() const;

 private:
  EpochReport train_epoch(int64_t epoch, const std::vector<Observer*>& observers);

  std::unique_ptr<Job> job_;
};

}  // namespace graphfit
