#pragma once

#include <chrono>
#include <ostream>
#include <string>

#include "graphfit/train/trainer.h"

namespace graphfit {

/// Shows a run's progress: on a terminal, one bar; elsewhere, a plain line for each epoch.
class Progress final : public Observer {
 public:
  /// `columns` is the terminal's width, or 0 if `out` is not a terminal.
  Progress(std::ostream& out, int columns);
  Progress(const Progress&) = delete;
  Progress& operator=(const Progress&) = delete;
  ~Progress() override;

  void on_start(const Trainer& trainer) override;
  void on_step(const Trainer& trainer, const StepReport& report) override;
  bool reads_step_losses() const override { return false; }
  void on_epoch(const Trainer& trainer, const EpochReport& report) override;
  void on_finish(const Trainer& trainer, const Summary& summary) override;

 private:
  using Clock = std::chrono::steady_clock;
  /// Unless patience runs out.
  double seconds_left(double epochs_done) const;
  void draw(int64_t epoch, double epochs_done);
  void erase_bar();

  std::ostream& out_;
  int columns_;
  WarningHandler previous_handler_;
  int64_t epochs_ = 1;
  int64_t last_epoch_ = 0;
  int64_t epochs_before_ = 0;  // in a resumed run
  std::string scores_;
  Clock::time_point start_;
  Clock::time_point drawn_;
  bool bar_shown_ = false;
};

/// The width of standard error, or 0 if it is not a terminal that can redraw a line.
int terminal_columns();

/// "1:05" or "2:01:05".
std::string format_duration(double seconds);

}  // namespace graphfit
