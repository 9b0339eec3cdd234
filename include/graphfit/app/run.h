#pragma once

#include <filesystem>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "graphfit/app/builtins.h"
#include "graphfit/train/trainer.h"

namespace graphfit {

struct RunOptions {
  std::string name = "run";  ///< without `Config::output`, the run goes to runs/NAME, or runs/NAME-2 and so on
  bool overwrite = false;    ///< replace an earlier run in the directory
  bool resume = false;       ///< go on with the run in the directory, or start it if there is none
  bool progress = true;      ///< on standard error
  std::vector<Observer*> observers{};
  bool profile = false;          ///< prints where the time went, with the progress
  bool stop_on_signals = false;  ///< SIGINT and SIGTERM then finish the step, save, and throw `Error`
  bool compare = false;          ///< also trains without edges, in a folder within the run's
  /// Asked after each step and epoch. Once it says so, the run saves and throws `Error`, as for a signal.
  std::function<bool()> should_stop{};
};

struct RunResult {
  std::filesystem::path directory;
  std::vector<Summary> summaries;      ///< one for each seed and fold
  std::vector<Summary> without_edges;  ///< likewise, under `compare`
};

/// What `graphfit train` does: trains once for each seed and fold, and writes the run directory.
RunResult train(const Config& config, const RunOptions& options = {});

/// What `graphfit evaluate` does. Without `data`, it gives `val_<metric>` and `test_<metric>` on the run's own split.
/// With `data`, it gives the same on that data's own split, or if it has none, `<metric>` over all that is labelled.
/// For a run of several seeds or folds, the scores are means, each with its `_std`.
Scores evaluate_run(const std::filesystem::path& run, const std::optional<std::filesystem::path>& data = {},
                    const std::vector<std::string>& overrides = {}, const Registry& registry = builtins());

}  // namespace graphfit
