#pragma once

#include <ranges>
#include <string>

#include "graphfit/train/config.h"

namespace graphfit {

/// One seed and one fold of a config.
struct SingleRun {
  std::string name;  ///< "seed-3", "fold-0" or "seed-3-fold-0"; empty for the only run
  Config config;
};

/// Tells the data's options what the encoders read and the decoder writes.
void share_sequences(Config& config);

/// With what a config leaves to its task and its split file written out: the loss, the metrics and the folds.
Config completed(Config config);

/// A stored schema has only the names of its tasks. This gives it the config's.
Schema with_tasks_of(const Config& config, Schema stored);

int64_t count_runs(const Config& config);
SingleRun run_of(const Config& config, int64_t number);

/// Each seed with each fold of a completed config. A run is made when it is reached, since nothing has checked their
/// number against the data yet.
inline auto runs_of(const Config& config) {
  return std::views::iota(int64_t{0}, count_runs(config)) |
         std::views::transform([config](int64_t number) { return run_of(config, number); });
}

/// The folder of the run that `--compare` adds.
inline constexpr const char* run_without_edges = "without-edges";
/// The same job, but no node hears of another.
Config without_messages(Config config);

/// Whether `runs_of` could give this name, or it is that one.
bool is_run_name(const std::string& name);

}  // namespace graphfit
