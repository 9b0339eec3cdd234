#include "app/progress.h"

#include <sys/ioctl.h>
#include <unistd.h>

#include "app/plan_report.h"
#include "app/profile_report.h"
#include "app/verdict.h"
#include "core/fail.h"
#include "core/text.h"
#include "exec/budget/ledger.h"
#include "graphfit/core/bytes.h"
#include "graphfit/ranks/ranks.h"
#include "memory/device_name.h"
#include "train/job.h"

namespace graphfit {
std::string format_duration(double seconds) {
  const int64_t whole = std::llround(seconds);
  if (whole >= 3600) return fmt::format("{}:{:02}:{:02}", whole / 3600, whole / 60 % 60, whole % 60);
  return fmt::format("{}:{:02}", whole / 60, whole % 60);
}

int terminal_columns() {
  const char* terminal = std::getenv("TERM");
  if (isatty(STDERR_FILENO) == 0 || (terminal != nullptr && std::string_view(terminal) == "dumb")) return 0;
  winsize size{};
  return ioctl(STDERR_FILENO, TIOCGWINSZ, &size) == 0 && size.ws_col > 0 ? size.ws_col : 80;
}

Progress::Progress(std::ostream& out, int columns) : out_(out), columns_(columns) {
  previous_handler_ = set_warning_handler([this](const std::string& message) {
    erase_bar();
    if (previous_handler_) previous_handler_(message);
  });
}

Progress::~Progress() {
  set_warning_handler(std::move(previous_handler_));
  if (bar_shown_) out_ << '\n';  // an error follows, and the bar says where it struck
}

void Progress::on_start(const Trainer& trainer) {
  const PreparedData& data = trainer.data();
  const auto& split = trainer.config().data.split;
  epochs_ = trainer.config().train.epochs;
  out_ << fmt::format("{} train, {} validation and {} test {}s{}; {}; {}; seed {}{}\n", data.train->count(),
                      data.val->count(), data.test->count(), data.train->noun(),
                      data.shape.scores_links && !data.shape.ranking ? " (the last two with their negatives)" : "",
                      counted(data.shape.outputs, "output"), counted(trainer.model().num_parameters(), "parameter"),
                      trainer.config().seed[0], split && split->fold ? fmt::format(", fold {}", *split->fold) : "");
  out_ << "device " << choose_device_within(trainer.config().device, trainer.config().memory.budget).description
       << (Ranks::count() > 1 ? fmt::format(", on rank 0 of {}\n", Ranks::count()) : "\n");
  if (const Budget* budget = trainer.budget()) {
    out_ << fmt::format("budget {} ({}); this job needs at least {}\n", format_bytes_up(budget->bytes()),
                        ledger_of(*budget).plan().allowance.source, format_bytes_up(budget->min_bytes()));
    for (const Mode mode : {Mode::train, Mode::evaluate}) {
      if (!ledger_of(*budget).plan().streams(mode)) continue;
      out_ << fmt::format("{} streams in chunks of up to {} edges\n", mode == Mode::train ? "training" : "evaluation",
                          ledger_of(*budget).plan().most_chunk_edges(mode));
    }
  }
  if (!data.shape.sequences.empty()) out_ << "sequences " << describe_chunking(trainer.executor().chunking()) << '\n';
  const EpochReport& reached = job_of(trainer).position.epoch;
  last_epoch_ = epochs_before_ = reached.epoch - 1;
  if (reached.steps > 0)
    out_ << fmt::format("resuming after step {} of epoch {}\n", reached.steps, reached.epoch);
  else if (epochs_before_ > 0)
    out_ << fmt::format("resuming after epoch {}\n", epochs_before_);
  start_ = Clock::now();
}

void Progress::on_step(const Trainer& /*trainer*/, const StepReport& report) {
  if (columns_ == 0 || Clock::now() - drawn_ <= std::chrono::milliseconds(100)) return;
  draw(report.epoch,
       static_cast<double>(report.epoch - 1) + static_cast<double>(report.step) / static_cast<double>(report.steps));
}

void Progress::on_epoch(const Trainer& trainer, const EpochReport& report) {
  last_epoch_ = report.epoch;
  scores_ = fmt::format("train_loss {:.4f}", report.train_loss);
  for (const Score& score : report.val) {
    if (!score.name.starts_with("last_value_") && !awaits_threshold(trainer.config(), score.name))
      scores_ += fmt::format("  val_{} {:.4f}", score.name, score.value);
  }
  if (columns_ > 0) return;
  out_ << fmt::format("epoch {}/{}  {}  {} in {}  {:.2f} s{}{}  {} left{}\n", report.epoch, epochs_, scores_,
                      counted(report.steps, "step"), counted(report.packs, "pack"), report.train_seconds,
                      report.peak_bytes ? "  peak " + format_bytes(*report.peak_bytes) : "",
                      report.retries > 0 ? fmt::format("  retries {}", report.retries) : "",
                      format_duration(seconds_left(static_cast<double>(report.epoch))), report.is_best ? "  *" : "");
}

void Progress::on_finish(const Trainer& trainer, const Summary& summary) {
  erase_bar();
  if (const Profile* profile = trainer.executor().profile())
    out_ << format_profile(*profile, std::max<int64_t>(last_epoch_ - epochs_before_, 1));
  out_ << fmt::format("{} {} in {}{}; the best was epoch {}\n",
                      last_epoch_ < epochs_ ? "stopped early after" : "trained", counted(last_epoch_, "epoch"),
                      format_duration(std::chrono::duration<double>(Clock::now() - start_).count()),
                      epochs_before_ > 0 ? " since the checkpoint" : "", summary.best_epoch);
}

double Progress::seconds_left(double epochs_done) const {
  return std::chrono::duration<double>(Clock::now() - start_).count() * (static_cast<double>(epochs_) - epochs_done) /
         (epochs_done - static_cast<double>(epochs_before_));
}

void Progress::draw(int64_t epoch, double epochs_done) {
  constexpr size_t bar_width = 20;
  drawn_ = Clock::now();
  const double done = epochs_done / static_cast<double>(epochs_);
  const std::string line = fmt::format("epoch {}/{} [{:.<{}}] {} left  {}", epoch, epochs_,
                                       std::string(static_cast<size_t>(done * bar_width), '#'), bar_width,
                                       format_duration(seconds_left(epochs_done)), scores_);
  // A line that wrapped could not be redrawn, so scores that do not fit are left off whole.
  const size_t length =
      std::ssize(line) < columns_ ? line.size() : std::min<size_t>(line.rfind("  ", columns_ - 1), columns_ - 1);
  out_ << '\r' << line.substr(0, length) << "\x1b[K" << std::flush;
  bar_shown_ = true;
}

void Progress::erase_bar() {
  if (std::exchange(bar_shown_, false)) out_ << "\r\x1b[K";
}

}  // namespace graphfit
