#pragma once

#include <filesystem>

#include "graphfit/app/run.h"
#include "io/descriptor.h"
#include "train/run_files.h"

namespace graphfit {

/// Throws if the run could not have its directory without losing what is there. It touches nothing.
void check_run_directory(const Config& config, const RunOptions& options);

/// The run that `--resume` goes on with: the one in `output`, or else the latest under runs/ that has this config.
/// Empty if there is none. Throws if there are only runs of other configs.
std::filesystem::path find_run_to_resume(const Config& config, const RunOptions& options);

/// A run's directory, made and locked, so that no other run takes it while this one lives.
class ClaimedDirectory {
 public:
  /// For a new run.
  ClaimedDirectory(const Config& config, const RunOptions& options);
  /// For one that is there.
  explicit ClaimedDirectory(std::filesystem::path run);
  ClaimedDirectory(const ClaimedDirectory&) = delete;
  ClaimedDirectory& operator=(const ClaimedDirectory&) = delete;
  ~ClaimedDirectory() { unlock(); }

  const std::filesystem::path& path() const { return path_; }

 private:
  bool try_lock();
  void unlock();

  std::filesystem::path path_;
  Descriptor lock_;
};

/// Makes the directory, removes an earlier run's files and no others, and writes the config.
void start_run_directory(const std::filesystem::path& directory, const Config& config);
/// Writes the config, and removes what says that the run has ended.
void reopen_run_directory(const std::filesystem::path& directory, const Config& config);

}  // namespace graphfit
