#include <iostream>

#include "app/checkpointer.h"
#include "app/progress.h"
#include "app/report/report.h"
#include "app/run_directory.h"
#include "core/fail.h"
#include "graphfit/app/config_file.h"
#include "ranks/collectives.h"
#include "train/job.h"
#include "train/runs.h"

namespace graphfit {
namespace {

/// Rank 0 alone looks at the run directory and writes to it.
std::filesystem::path on_first_rank(const std::function<std::filesystem::path()>& find) {
  Message found;
  try {
    if (Ranks::own() == 0) found.put_text(find().string()).put_text("");
  } catch (const InputError& error) {
    found.put_text("").put_text(error.what());
  }
  found = first_ranks(found);
  std::filesystem::path path = found.take_text();
  if (const std::string refusal = found.take_text(); !refusal.empty()) throw InputError(refusal);
  return path;
}

void check_ranks_agree(Config config) {
  config.device = "auto";
  config.memory = {};
  if (const auto rank = rank_that_differs(Ranks::count() > 1 ? to_yaml(config) : ""))
    fail("rank {}'s config differs from rank 0's. Only device and memory may differ between ranks.", *rank);
}

Summary fit_in(const std::filesystem::path& directory, Trainer& trainer, const RunOptions& options) {
  if (options.profile) trainer.executor().set_profile(std::make_shared<Profile>(trainer.executor().device()));
  RunWriter writer(directory);
  ReportWriter report(directory);
  std::optional<Progress> progress;
  std::vector<Observer*> observers;
  if (Ranks::own() == 0) observers = {&writer, &report};
  if (Ranks::own() == 0 && options.progress) observers.push_back(&progress.emplace(std::cerr, terminal_columns()));
  observers.insert(observers.end(), options.observers.begin(), options.observers.end());
  Checkpointer checkpointer(directory, Ranks::own() == 0 ? &writer : nullptr, options.stop_on_signals);
  observers.push_back(&checkpointer);
  return trainer.fit(observers);
}

}  // namespace

RunResult train(const Config& config, const RunOptions& options) {
  if (options.resume && options.overwrite) fail("--resume keeps a run and --overwrite replaces it. Choose one.");
  const Config whole = completed(config);
  check_ranks_agree(whole);
  std::optional<ClaimedDirectory> claim;
  RunResult result;
  result.directory = on_first_rank([&]() -> std::filesystem::path {
    const std::filesystem::path found = options.resume ? find_run_to_resume(whole, options) : "";
    if (found.empty()) check_run_directory(whole, options);
    return found.empty() ? found : claim.emplace(found).path();
  });
  const bool resumes = !result.directory.empty();
  const std::vector<SingleRun> runs = runs_of(whole);
  const bool repeats = runs.size() > 1;
  const auto folder_of = [&](const SingleRun& run) { return repeats ? result.directory / run.name : result.directory; };
  // Nothing is written or removed until the job has shown that it can start, with every seed and fold.
  if (repeats) {
    for_each_distinct_job(whole, [](Job& job) { job.make_loaders(); });
  }

  for (const SingleRun& run : runs) {
    Trainer trainer(run.config, resumes ? on_first_rank([&] { return choose_checkpoint(folder_of(run)); }) : "");
    if (result.directory.empty())
      result.directory = on_first_rank([&] { return claim.emplace(whole, options).path(); });
    if (claim && repeats && result.summaries.empty())
      (resumes ? reopen_run_directory : start_run_directory)(result.directory, whole);
    result.summaries.push_back(fit_in(folder_of(run), trainer, options));
  }
  if (!repeats || !claim) return result;
  write_summary(result.directory, result.summaries);
  std::vector<std::string> names(runs.size());
  std::ranges::transform(runs, names.begin(), &SingleRun::name);
  write_overview(result.directory, names);
  return result;
}

}  // namespace graphfit
