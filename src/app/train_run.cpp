#include <iostream>

#include "app/progress.h"
#include "app/report/report.h"
#include "app/run_directory.h"
#include "train/job.h"
#include "train/runs.h"

namespace graphfit {

RunResult train(const Config& config, const RunOptions& options) {
  const Config whole = completed(config);
  check_run_directory(whole, options);
  const std::vector<SingleRun> runs = runs_of(whole);
  const bool repeats = runs.size() > 1;
  // Nothing is written or removed until the job has shown that it can start, with every seed and fold.
  if (repeats) {
    for_each_distinct_job(whole, [](Job& job) { job.make_loaders(); });
  }

  std::optional<ClaimedDirectory> directory;
  RunResult result;
  for (const SingleRun& run : runs) {
    Trainer trainer(run.config);
    if (!directory) {
      result.directory = directory.emplace(whole, options).path();
      if (repeats) start_run_directory(result.directory, whole);
    }
    if (options.profile) trainer.executor().set_profile(std::make_shared<Profile>(trainer.executor().device()));
    const std::filesystem::path own = repeats ? result.directory / run.name : result.directory;
    RunWriter writer(own);
    ReportWriter report(own);
    std::optional<Progress> progress;
    std::vector<Observer*> observers{&writer, &report};
    if (options.progress) observers.push_back(&progress.emplace(std::cerr, terminal_columns()));
    observers.insert(observers.end(), options.observers.begin(), options.observers.end());
    result.summaries.push_back(trainer.fit(observers));
  }
  if (!repeats) return result;
  write_summary(result.directory, result.summaries);
  std::vector<std::string> names(runs.size());
  std::ranges::transform(runs, names.begin(), &SingleRun::name);
  write_overview(result.directory, names);
  return result;
}

}  // namespace graphfit
