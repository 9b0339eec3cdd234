#include "app/run_directory.h"

#include <fcntl.h>
#include <sys/file.h>
#include <unistd.h>

#include <array>

#include "app/json.h"
#include "core/fail.h"
#include "core/text.h"
#include "graphfit/app/config_file.h"
#include "graphfit/io/safetensors.h"
#include "io/event_file.h"
#include "io/output_file.h"
#include "train/runs.h"

namespace graphfit {
namespace {

namespace fs = std::filesystem;

constexpr std::array run_files{run_file::config,  run_file::schema,       run_file::weights, run_file::metrics,
                               run_file::summary, run_file::memory_trace, run_file::report,  run_file::events};

bool is_free(const fs::path& directory) {
  return !fs::exists(directory) || (fs::is_directory(directory) && fs::is_empty(directory));
}

std::vector<fs::path> inner_runs(const fs::path& run) {
  std::vector<fs::path> found;
  for (const auto& entry : fs::directory_iterator(run)) {
    if (is_run_name(entry.path().filename()) && entry.is_directory()) found.push_back(entry.path());
  }
  return found;
}

/// A config.yaml alone may well be the user's own.
bool holds_run(const fs::path& directory) {
  return fs::exists(directory / run_file::config) &&
         (fs::exists(directory / run_file::schema) || !inner_runs(directory).empty());
}

void check_replaceable(const fs::path& directory, const RunOptions& options) {
  if (is_free(directory)) return;
  if (!holds_run(directory))
    fail("output: {} holds something other than a run. Choose a new or empty folder.", directory.string());
  if (!options.overwrite) {
    fail("output: {} already holds a run. Choose another with output=FOLDER, or replace it with --overwrite.",
         directory.string());
  }
}

void make_directory(const fs::path& directory) {
  std::error_code error;
  fs::create_directories(directory, error);
  if (error) fail("output: {} cannot be created: {}.", directory.string(), error.message());
}

void remove_run(const fs::path& directory) {
  for (const char* file : run_files) fs::remove(directory / file);
  for (const fs::path& inner : inner_runs(directory)) {
    remove_run(inner);
    if (fs::is_empty(inner)) fs::remove(inner);
  }
}

}  // namespace

void check_run_directory(const Config& config, const RunOptions& options) {
  if (!config.output.empty()) check_replaceable(config.output, options);
}

ClaimedDirectory::ClaimedDirectory(const Config& config, const RunOptions& options) {
  const bool may_move_on = config.output.empty() && !options.overwrite;
  for (int number = 1;; ++number) {
    path_ = config.output;
    if (path_.empty())
      path_ = fs::path("runs") / (number == 1 ? options.name : fmt::format("{}-{}", options.name, number));
    if (may_move_on && !is_free(path_)) continue;
    const bool is_ours = try_lock();
    if (is_ours && (!may_move_on || is_free(path_))) break;
    unlock();
    if (!may_move_on) fail("output: another run is writing to {}. Choose another with output=FOLDER.", path_.string());
  }
  try {
    check_replaceable(path_, options);
  } catch (const std::exception&) {
    unlock();
    throw;
  }
}

// Some network file systems cannot lock a folder. There, only a folder that is not empty keeps other runs away.
bool ClaimedDirectory::try_lock() {
  make_directory(path_);
  descriptor_ = open(path_.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC);
  return descriptor_ < 0 || flock(descriptor_, LOCK_EX | LOCK_NB) == 0 || errno != EWOULDBLOCK;
}

void ClaimedDirectory::unlock() {
  if (descriptor_ >= 0) close(std::exchange(descriptor_, -1));
}

void start_run_directory(const fs::path& directory, const Config& config) {
  make_directory(directory);
  remove_run(directory);
  Config saved = config;
  saved.output.clear();  // so that training from the saved config starts a run of its own
  write_atomically(directory / run_file::config, {to_yaml(saved)});
}

void write_summary(const fs::path& directory, const std::vector<Summary>& summaries) {
  std::vector<Scores> runs;
  for (const Summary& summary : summaries) {
    Scores& scores = runs.emplace_back();
    scores.push_back({"best_epoch", static_cast<double>(summary.best_epoch)});
    for (const Score& score : summary.val) scores.push_back({"val_" + score.name, score.value});
    for (const Score& score : summary.test) scores.push_back({"test_" + score.name, score.value});
  }
  const Summary& first = summaries.front();
  Json json;
  for (const Score& score : mean_and_deviation(runs)) json[score.name] = score.value;
  if (summaries.size() == 1) json["best_epoch"] = first.best_epoch;
  if (summaries.size() > 1) json["runs"] = summaries.size();
  json["parameters"] = first.parameters;
  if (first.cut_tokens > 0) json["cut_tokens"] = first.cut_tokens;
  json["device"] = first.device;
  json["kernels"] = first.kernels;
  if (first.budget_bytes) {
    json["budget_bytes"] = *std::ranges::max(summaries, {}, &Summary::budget_bytes).budget_bytes;
    json["peak_bytes"] = *std::ranges::max(summaries, {}, &Summary::peak_bytes).peak_bytes;
  }
  json["exact"] = std::ranges::all_of(summaries, &Summary::exact);
  write_atomically(directory / run_file::summary, {to_text(json), "\n"});
}

void RunWriter::on_start(const Trainer& trainer) {
  start_run_directory(directory_, trainer.config());
  trainer.data().schema.save(directory_ / run_file::schema);
  append_bytes(directory_ / run_file::events, event_file_header());
  traces_ = trainer.config().memory.trace;
  if (traces_)
    append_line(directory_ / run_file::memory_trace, "epoch,step,graphs,nodes,edges,predicted_bytes,measured_bytes");
}

void RunWriter::on_step(int64_t epoch, int64_t step, int64_t /*steps*/, const StepResult& result) {
  if (!traces_) return;
  for (const PackReport& pack : result.packs) {
    trace_ += fmt::format("{},{},{},{},{},{},{}\n", epoch, step, pack.size.graphs, pack.size.nodes, pack.size.edges,
                          pack.predicted_bytes, pack.measured_bytes);
  }
}

void RunWriter::on_epoch(const Trainer& trainer, const EpochReport& report) {
  if (report.is_best) save_safetensors(directory_ / run_file::weights, weights_of(trainer.model()));
  Json line = {{"epoch", report.epoch}, {"train_loss", report.train_loss}};
  for (const Score& score : report.val) line["val_" + score.name] = score.value;
  line.update({{"lr_factor", report.lr_factor},
               {"train_seconds", report.train_seconds},
               {"steps", report.steps},
               {"packs", report.packs},
               {"max_pack_nodes", report.max_pack_nodes},
               {"max_pack_edges", report.max_pack_edges},
               {"peak_bytes", report.peak_bytes ? Json(*report.peak_bytes) : Json()},
               {"rss_bytes", report.rss_bytes},
               {"retries", report.retries},
               {"skipped", report.skipped}});
  append_line(directory_ / run_file::metrics, line.dump());
  std::vector<std::pair<std::string, double>> scalars;
  for (const auto& [key, value] : line.items()) {
    if (key != "epoch" && value.is_number()) scalars.emplace_back(key, value);
  }
  append_bytes(directory_ / run_file::events, event_record(report.epoch, scalars));
  if (!trace_.empty()) append_line(directory_ / run_file::memory_trace, trim(std::exchange(trace_, {})));
}

void RunWriter::on_finish(const Trainer& /*trainer*/, const Summary& summary) { write_summary(directory_, {summary}); }

}  // namespace graphfit
