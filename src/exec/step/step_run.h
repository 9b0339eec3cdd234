#pragma once

#include <set>

#include "batching/planned_step.h"
#include "exec/budget/ledger.h"
#include "exec/runner.h"
#include "exec/step/route.h"
#include "exec/step_queue.h"
#include "exec/sweep/activation_store.h"
#include "exec/sweep/rank_exchanges.h"

namespace graphfit {

/// One step on its way through the runner, with the packs that are left to run.
class StepRun {
 public:
  StepRun(Runner& runner, std::shared_ptr<BudgetLedger> ledger, Step step, Mode mode)
      : runner_(runner), ledger_(std::move(ledger)), step_(std::move(step)), mode_(mode) {}
  StepRun(const StepRun&) = delete;
  StepRun& operator=(const StepRun&) = delete;
  ~StepRun() {
    runner_.set_chunking(planned_chunking_);
    runner_.set_cache(nullptr);
  }

  bool is_done() const { return next_ == step_.num_packs() && (has_swept_ || !ranks_share_statistics()); }
  bool is_shared_by_ranks() const { return ranks_ > 0; }
  bool is_split() const { return ranks_ > 1 || step_.num_packs() > 1 || (step_.num_packs() == 1 && streams(0)); }

  /// Does `work`, and returns whether it got its memory. If not, the step is ready for another attempt: from the start
  /// in training, since a failed backward pass has spoilt the gradient, and from the same pack in evaluation.
  bool attempt(const std::function<void()>& work);

  struct Ran {
    Outputs outputs;  ///< unless in training
    std::function<Pack()> pack;
    std::span<const Draw> draws;
  };
  /// Runs the next pack, or all of them if they share statistics. It changes nothing here unless it succeeds.
  std::vector<Ran> advance();
  /// Adds the gradient of all packs to the runner's buffer.
  void accumulate();
  /// After the last pack, for an objective that reads the whole step.
  void take_step_loss();

  /// With the packs of all ranks. If it `queues`, the loss stays on the device.
  QueuedStep finish(bool queues);

 private:
  /// The mode whose plan holds.
  Mode planned() const { return mode_ == Mode::evaluate ? mode_ : Mode::train; }
  bool streams(int64_t pack) const;
  bool shares_statistics() const { return mode_ != Mode::evaluate && runner_.has_step_statistics(); }
  bool ranks_share_statistics() const { return ranks_ > 1 && shares_statistics(); }
  Route route() const;
  /// Whether the loss waits for the rows of all pieces.
  bool joins_rows();
  void rewind();
  int64_t chunk_elements() const;
  ActivationStore::Room store_room(int64_t end) const;

  Ran run_whole(bool samples);
  std::vector<Ran> sweep_to(int64_t end);
  void record(PackReport report, const PackSize& held, const LossSum& loss);

  void recover(const std::string& cause);
  /// For a pack that cannot be split. False if nothing leaner is left.
  bool make_leaner(int64_t pack);
  [[noreturn]] void give_up(int64_t pack, const std::string& cause);

  Runner& runner_;
  JobScope scope_{runner_.job()};
  std::shared_ptr<BudgetLedger> ledger_;
  PlannedStep step_;
  Mode mode_;
  int64_t ranks_ = step_.ranks();
  RankExchanges exchanges_;
  std::optional<GradientCache> cache_;
  int64_t failures_in_step_loss_ = 0;
  bool is_in_step_loss_ = false;
  bool has_swept_ = false;
  Chunking planned_chunking_ = runner_.chunking();
  int64_t next_ = 0;
  int64_t running_ = 0;
  std::set<int64_t> failed_alone_;  // positions in the step
  std::set<int64_t> made_to_stream_;
  int64_t chunk_halvings_ = 0;
  Tensor loss_;
  StepResult result_;
};

}  // namespace graphfit
