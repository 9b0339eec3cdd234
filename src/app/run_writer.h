#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "graphfit/train/trainer.h"

namespace graphfit {

/// Over several runs: the mean of each score, its `_std`, and `runs`. `without_edges` are those of `--compare`.
void write_summary(const std::filesystem::path& directory, const std::vector<Summary>& summaries,
                   const std::vector<Summary>& without_edges = {});

/// Writes one run's files as training goes, so that an interrupted run keeps its best weights.
class RunWriter final : public Observer {
 public:
  explicit RunWriter(std::filesystem::path directory) : directory_(std::move(directory)) {}

  void on_start(const Trainer& trainer) override;
  void on_step(const Trainer& trainer, const StepReport& report) override;
  bool reads_step_losses() const override { return false; }
  void on_epoch(const Trainer& trainer, const EpochReport& report) override;
  void on_finish(const Trainer& trainer, const Summary& summary) override;

  /// Puts the logs on the disk, so that no checkpoint is ever ahead of them.
  void sync();

 private:
  /// Removes what was written after the checkpoint that the trainer has read.
  void rewind(const Trainer& trainer);
  void write_trace();

  std::filesystem::path directory_;
  std::string trace_;  // the lines that are not yet written
};

}  // namespace graphfit
