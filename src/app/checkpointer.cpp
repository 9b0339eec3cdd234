#include "app/checkpointer.h"

#include "core/fail.h"
#include "ranks/collectives.h"
#include "train/checkpoint.h"
#include "train/job.h"
#include "train/run_files.h"

namespace graphfit {
namespace {

[[noreturn]] void stop(const std::filesystem::path& directory, const std::string& moment) {
  const char* cause = StopSignals::have_come() || Ranks::count() > 1 ? " by a signal" : "";
  StopSignals::forget();
  fail<Error>("stopped{}, and saved in {} after {}. Go on with --resume.", cause, directory.string(), moment);
}

}  // namespace

void Checkpointer::on_start(const Trainer& /*trainer*/) {
  if (stops_on_signals_) signals_.emplace();
  saved_ = Clock::now();
}

bool Checkpointer::save_if(const Trainer& trainer, bool is_due) {
  constexpr int64_t saves = 1;
  constexpr int64_t stops = 2;
  is_due |= seconds_since_saving() >= trainer.config().checkpoint.seconds;
  const bool is_asked = (stops_on_signals_ && StopSignals::have_come()) || (should_stop_ && should_stop_());
  const int64_t agreed = any_ranks((is_due && Ranks::own() == 0 ? saves : 0) | (is_asked ? stops : 0));
  if (agreed == 0) return false;
  if (const auto& settle = job_of(trainer).settle) settle();  // a loss that is not finite is no fault of the disk
  saved_ = Clock::now();
  const std::filesystem::path latest = directory_ / run_file::checkpoint;
  try {
    if (writer_ != nullptr) writer_->sync();
    write_checkpoint(latest, job_of(trainer), directory_ / run_file::previous_checkpoint);
  } catch (const Error& error) {
    fail<Error>("{}\nEarlier checkpoints are intact. Once that is mended, go on with --resume.", error.what());
  }
  seconds_to_save_ = seconds_since_saving();
  saved_ = Clock::now();
  return (agreed & stops) != 0;
}

void Checkpointer::on_step(const Trainer& trainer, const StepReport& report) {
  if (!save_if(trainer, /*is_due=*/false)) return;
  stop(directory_, fmt::format("step {} of {} in epoch {}", report.step, report.steps, report.epoch));
}

void Checkpointer::on_epoch(const Trainer& trainer, const EpochReport& report) {
  const std::optional<int64_t> epochs = trainer.config().checkpoint.epochs;
  const bool is_due = epochs ? report.epoch % *epochs == 0 : seconds_since_saving() >= 20 * seconds_to_save_;
  const bool has_ended = job_of(trainer).has_ended();
  if (save_if(trainer, is_due || has_ended) && !has_ended) stop(directory_, fmt::format("epoch {}", report.epoch));
}

std::filesystem::path choose_checkpoint(const std::filesystem::path& directory) {
  std::filesystem::path latest = directory / run_file::checkpoint;
  std::filesystem::path previous = directory / run_file::previous_checkpoint;
  const std::string damage = std::filesystem::exists(latest) ? find_damage(latest) : "";
  if (std::filesystem::exists(latest) && damage.empty()) return latest;
  if (damage.empty() && !std::filesystem::exists(previous)) {
    if (!std::filesystem::exists(directory / run_file::summary)) return {};
    fail(
        "--resume: the run in {0} has finished, and has no checkpoint. Start a new run from its weights with "
        "train.start_from={0}, or replace it with --overwrite.",
        directory.string());
  }
  if (const std::string also = std::filesystem::exists(previous) ? find_damage(previous) : "There is no earlier one.";
      !also.empty()) {
    fail(
        "no checkpoint is whole. {} {}\nStart a new run from its best weights with train.start_from={}, or replace it "
        "with --overwrite.",
        damage, also, directory.string());
  }
  if (damage.empty()) return previous;  // the run died between the two renames
  warn(damage + " Going on from the checkpoint before it.");
  std::filesystem::rename(latest, directory / run_file::damaged_checkpoint);  // or it would replace the good one
  return previous;
}

}  // namespace graphfit
