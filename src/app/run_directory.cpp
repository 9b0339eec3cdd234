#include "app/run_directory.h"

#include <fcntl.h>
#include <sys/file.h>
#include <unistd.h>

#include <array>

#include "core/fail.h"
#include "core/text.h"
#include "graphfit/app/config_file.h"

#include <sys/stat.h>
#include "app/resumable.h"
#include "io/byte_stream.h"
#include "io/output_file.h"
#include "train/runs.h"

namespace graphfit {
namespace {

namespace fs = std::filesystem;

// The checkpoints go first, so that a crash cannot leave them beside another run's files.
constexpr std::array run_files{run_file::previous_checkpoint,
                               run_file::checkpoint,
                               run_file::damaged_checkpoint,
                               run_file::summary,
                               run_file::weights,
                               run_file::metrics,
                               run_file::memory_trace,
                               run_file::report,
                               run_file::events,
                               run_file::schema};

constexpr std::string_view config_heading = "# The resolved config of a graphfit run.\n";

/// What a run that died before its config was whole has left does not count.
bool is_free(const fs::path& directory) {
  const auto is_leftover = [](const fs::directory_entry& entry) {
    return entry.path().filename() == run_file::lock ||
           entry.path().filename() == std::string(run_file::config) + ".partial";
  };
  return !fs::exists(directory) ||
         (fs::is_directory(directory) && std::ranges::all_of(fs::directory_iterator(directory), is_leftover));
}

fs::path numbered_run(const RunOptions& options, int number) {
  return fs::path("runs") / (number == 1 ? options.name : fmt::format("{}-{}", options.name, number));
}

/// Those that are there, the latest first.
std::vector<fs::path> numbered_runs(const RunOptions& options) {
  std::vector<fs::path> runs;
  std::error_code absent;
  for (const auto& entry : fs::directory_iterator("runs", absent)) {
    const fs::path& run = entry.path();
    const std::string name = run.filename();
    if (name == options.name ||
        (name.starts_with(options.name + "-") && parse_integer(name.substr(options.name.size() + 1)) > 1))
      runs.push_back(run);
  }
  std::ranges::sort(runs, std::greater{}, [](const fs::path& run) { return std::pair(run.native().size(), run); });
  return runs;
}

[[noreturn]] void refuse_to_share(const fs::path& directory) {
  fail("output: another run is writing to {}. Choose another with output=FOLDER.", directory.string());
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
         (fs::exists(directory / run_file::schema) ||
          open_file(directory / run_file::config)->read_all().starts_with(config_heading));
}

void check_replaceable(const fs::path& directory, const RunOptions& options) {
  if (is_free(directory)) return;
  if (!holds_run(directory))
    fail("output: {} holds something other than a run. Choose a new or empty folder.", directory.string());
  if (!options.overwrite) {
    fail(
        "output: {} already holds a run. Choose another with output=FOLDER, go on with --resume, or replace it with "
        "--overwrite.",
        directory.string());
  }
}

void make_directory(const fs::path& directory) {
  std::error_code error;
  fs::create_directories(directory, error);
  if (error) fail("output: {} cannot be created: {}.", directory.string(), error.message());
}

void remove_run(const fs::path& directory) {
  for (const std::string file : run_files) {
    fs::remove(directory / file);
    fs::remove(directory / (file + ".partial"));
  }
  for (const fs::path& inner : inner_runs(directory)) {
    remove_run(inner);
    fs::remove(inner / run_file::config);
    if (fs::is_empty(inner)) fs::remove(inner);
  }
}

}  // namespace

void check_run_directory(const Config& config, const RunOptions& options) {
  if (!config.output.empty()) check_replaceable(config.output, options);
}

fs::path find_run_to_resume(const Config& config, const RunOptions& options) {
  const std::vector<fs::path> given{config.output};
  std::vector<fs::path> runs = config.output.empty() ? numbered_runs(options) : given;
  std::erase_if(runs, [](const fs::path& run) { return !holds_run(run); });
  for (const fs::path& run : runs) {
    if (why_not_resumable(config, run).empty()) return run;
  }
  if (runs.empty()) return {};
  fail(
      "--resume: {0} in {1}. Only these may change: {2}.\nFor a new run, leave out --resume; it can begin with "
      "train.start_from={1}.",
      why_not_resumable(config, runs[0]), runs[0].string(), keys_free_on_resume());
}

ClaimedDirectory::ClaimedDirectory(fs::path run) : path_(std::move(run)) {
  if (!try_lock()) refuse_to_share(path_);
}

ClaimedDirectory::ClaimedDirectory(const Config& config, const RunOptions& options) {
  const bool may_move_on = config.output.empty() && !options.overwrite;
  for (int number = 1;; ++number) {
    path_ = config.output.empty() ? numbered_run(options, number) : config.output;
    if (may_move_on && !is_free(path_)) continue;
    const bool is_ours = try_lock();
    if (is_ours && (!may_move_on || is_free(path_))) break;
    unlock();
    if (!may_move_on) refuse_to_share(path_);
  }
  try {
    check_replaceable(path_, options);
  } catch (const std::exception&) {
    unlock();
    throw;
  }
}

// The lock is on a file, since NFS shares no lock on a folder between hosts. The system lifts it when a run dies.
bool ClaimedDirectory::try_lock() {
  make_directory(path_);
  const fs::path file = path_ / run_file::lock;
  Descriptor opened(open(file.c_str(), O_RDWR | O_CREAT | O_CLOEXEC, 0666));
  if (!opened) fail("output: {} cannot be written to: {}.", path_.string(), std::strerror(errno));
  if (flock(opened.number(), LOCK_EX | LOCK_NB) != 0) {
    if (errno == EWOULDBLOCK) return false;
    warn(fmt::format("{} is on a file system without locks, so take care that no other run writes to it.",
                     path_.string()));
  }
  struct stat status{};
  if (fstat(opened.number(), &status) == 0 && status.st_nlink == 0) return try_lock();  // its last holder has just left
  lock_ = std::move(opened);
  return true;
}

void ClaimedDirectory::unlock() {
  if (lock_) unlink((path_ / run_file::lock).c_str());
  lock_ = Descriptor();
}

void start_run_directory(const fs::path& directory, const Config& config) {
  make_directory(directory);
  remove_run(directory);
  reopen_run_directory(directory, config);
}

void reopen_run_directory(const fs::path& directory, const Config& config) {
  Config saved = config;
  saved.output.clear();  // so that training from the saved config starts a run of its own
  write_atomically(directory / run_file::config, {config_heading, to_yaml(saved)});
  fs::remove(directory / run_file::summary);
}

}  // namespace graphfit
