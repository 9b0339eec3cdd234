#include <iostream>

#include "app/progress.h"
#include "app/run_directory.h"
#include "train/job.h"

namespace graphfit {

RunResult train(const Config& config, const RunOptions& options) {
  check_options(config);
  check_run_directory(config, options);
  const bool repeats = config.seed.size() > 1;
  // Nothing is written or removed until the job has shown that it can start, with every seed.
  if (repeats) {
    for_each_distinct_job(config, [](Job& job) { job.make_loaders(); });
  }
  std::optional<ClaimedDirectory> directory;
  RunResult result;
  for (const int64_t seed : config.seed) {
    Config single = config;
    single.seed = {seed};
    Trainer trainer(single);
    if (!directory) {
      result.directory = directory.emplace(config, options).path();
      if (repeats) start_run_directory(result.directory, config);
    }

    RunWriter writer(repeats ? seed_directory(result.directory, seed) : result.directory);
    std::optional<Progress> progress;
    std::vector<Observer*> observers{&writer};
    if (options.progress) observers.push_back(&progress.emplace(std::cerr, terminal_columns()));
    observers.insert(observers.end(), options.observers.begin(), options.observers.end());
    result.summaries.push_back(trainer.fit(observers));
  }
  if (repeats) write_summary(result.directory, result.summaries);
  return result;
}

}  // namespace graphfit
