#pragma once

#include <chrono>
#include <filesystem>

#include "app/run_writer.h"
#include "app/signals.h"
#include "graphfit/app/run.h"

namespace graphfit {

/// Saves checkpoints when they are due, and when a signal has come, after which it throws `Error`. Every rank has one.
class Checkpointer final : public Observer {
 public:
  /// `writer` is rank 0's, and null elsewhere. It must come earlier among the observers.
  Checkpointer(std::filesystem::path directory, RunWriter* writer, const RunOptions& options)
      : directory_(std::move(directory)),
        writer_(writer),
        stops_on_signals_(options.stop_on_signals),
        should_stop_(options.should_stop) {}

  void on_start(const Trainer& trainer) override;
  void on_step(const Trainer& trainer, const StepReport& report) override;
  bool reads_step_losses() const override { return false; }
  void on_epoch(const Trainer& trainer, const EpochReport& report) override;

 private:
  using Clock = std::chrono::steady_clock;

  double seconds_since_saving() const { return std::chrono::duration<double>(Clock::now() - saved_).count(); }
  /// Returns whether to stop.
  bool save_if(const Trainer& trainer, bool is_due);

  std::filesystem::path directory_;
  RunWriter* writer_;
  bool stops_on_signals_;
  std::function<bool()> should_stop_;
  std::optional<StopSignals> signals_;
  Clock::time_point saved_;
  double seconds_to_save_ = 0;
};

/// The checkpoint to go on from: the latest that is whole. Empty if none was saved.
std::filesystem::path choose_checkpoint(const std::filesystem::path& directory);

}  // namespace graphfit
