#pragma once

#include <memory>
#include <optional>
#include <string>

#include "exec/job_scope.h"
#include "graphfit/data/prepare.h"
#include "graphfit/exec/budget.h"
#include "graphfit/train/config.h"
#include "train/best_epoch.h"
#include "train/loading.h"
#include "train/loss_ledger.h"
#include "train/position.h"

namespace graphfit {

class HeldOut;

/// Checks what can be checked without data, since reading may take long, and then reads.
Dataset load_job_data(const Config& config);

/// What a resumed job takes from its checkpoint before it is built.
struct Resumption {
  std::filesystem::path checkpoint;
  std::string fingerprint;
  Schema schema;
  std::optional<int64_t> budget;  ///< what it came to, if it is written in the same way and shared by as many ranks
};

/// The parts of one run, built and measured. Both training and `plan` start from it, so they cannot disagree.
struct Job {
  /// Make it within a `JobScope`. The dataset is freed, and `loading` finished, before anything is measured.
  Job(const Config& given, Dataset dataset, Loading& loading, const std::optional<Resumption>& resumption = {});

  /// Only for a job that fits, or whose check is off.
  void make_loaders();
  /// How the caps shape the run apart from splitting steps; empty if they do not.
  std::string why_inexact() const;
  /// Whether the last epoch is done, or patience has run out.
  bool has_ended() const;

  std::shared_ptr<JobEnvironment> environment = JobScope::current();
  Config config;
  std::string data_name;
  std::string fingerprint;            ///< of the dataset
  bool split_varies;                  ///< so that other graphs or edges train under another seed or fold
  std::vector<int32_t> related_rows;  ///< see `related_rows_of`
  std::shared_ptr<Sampler> sampler;
  PreparedData data;
  Executor executor;
  std::shared_ptr<Optimizer> optimizer;
  std::shared_ptr<RateSchedule> schedule = config.train.schedule.make();
  std::optional<BestEpoch> best;
  std::optional<Budget> budget;
  std::optional<Loader> train;
  std::optional<Loader> val;
  std::optional<Loader> test;
  Position position;
  std::shared_ptr<const HeldOut> held_out;  ///< of the first head, once the run has ended, on rank 0
  TensorMap user_state;
  bool has_started = false;
  bool was_fitted = false;
  std::optional<LossLedger> ledger;  ///< on a GPU
  /// While it trains, this brings `position` up to date with the ledger. It throws if a loss was not finite.
  std::function<void()> settle;
};

const Job& job_of(const Trainer& trainer);

/// Builds the job of each seed and fold that may need different memory, one at a time.
void for_each_distinct_job(const Config& config, const std::function<void(Job&)>& visit);

}  // namespace graphfit
