#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "graphfit/app/run.h"

namespace graphfit {

namespace run_file {

inline constexpr const char* config = "config.yaml";
inline constexpr const char* schema = "schema.json";
inline constexpr const char* weights = "weights.safetensors";
inline constexpr const char* metrics = "metrics.jsonl";
inline constexpr const char* summary = "summary.json";
inline constexpr const char* memory_trace = "memory.csv";
inline constexpr const char* report = "report.html";
inline constexpr const char* events = "events.out.tfevents.graphfit";

}  // namespace run_file

/// Throws if the run could not have its directory without losing what is there. It touches nothing.
void check_run_directory(const Config& config, const RunOptions& options);

/// A run's directory, made and locked, so that no other run takes it while this one lives.
class ClaimedDirectory {
 public:
  ClaimedDirectory(const Config& config, const RunOptions& options);
  ClaimedDirectory(const ClaimedDirectory&) = delete;
  ClaimedDirectory& operator=(const ClaimedDirectory&) = delete;
  ~ClaimedDirectory() { unlock(); }

  const std::filesystem::path& path() const { return path_; }

 private:
  bool try_lock();
  void unlock();

  std::filesystem::path path_;
  int descriptor_ = -1;
};

/// Makes the directory, removes an earlier run's files and no others, and writes the config.
void start_run_directory(const std::filesystem::path& directory, const Config& config);

/// Over several runs: the mean of each score, its `_std`, and `runs`.
void write_summary(const std::filesystem::path& directory, const std::vector<Summary>& summaries);

/// Writes one run's files as training goes, so that an interrupted run keeps its best weights.
class RunWriter final : public Observer {
 public:
  explicit RunWriter(std::filesystem::path directory) : directory_(std::move(directory)) {}

  void on_start(const Trainer& trainer) override;
  void on_step(int64_t epoch, int64_t step, int64_t steps, const StepResult& result) override;
  void on_epoch(const Trainer& trainer, const EpochReport& report) override;
  void on_finish(const Trainer& trainer, const Summary& summary) override;

 private:
  std::filesystem::path directory_;
  bool traces_ = false;
  std::string trace_;  // the lines that are not yet written
};

}  // namespace graphfit
