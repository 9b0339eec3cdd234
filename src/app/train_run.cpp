#include <iostream>

#include "app/checkpointer.h"
#include "app/progress.h"
#include "app/report/report.h"
#include "app/run_directory.h"
#include "core/fail.h"
#include "core/muted_warnings.h"
#include "data/load.h"
#include "data/related/related_data.h"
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

/// `page` gets the body of its page.
Summary fit_in(const std::filesystem::path& directory, Trainer& trainer, const RunOptions& options, std::string& page) {
  if (options.profile) trainer.executor().set_profile(std::make_shared<Profile>(trainer.executor().device()));
  RunWriter writer(directory);
  ReportWriter report(directory);
  std::optional<Progress> progress;
  std::vector<Observer*> observers;
  if (Ranks::own() == 0) observers = {&writer, &report};
  if (Ranks::own() == 0 && options.progress) observers.push_back(&progress.emplace(std::cerr, terminal_columns()));
  observers.insert(observers.end(), options.observers.begin(), options.observers.end());
  Checkpointer checkpointer(directory, Ranks::own() == 0 ? &writer : nullptr, options);
  observers.push_back(&checkpointer);
  Summary summary = trainer.fit(observers);
  page = report.body();
  return summary;
}

void check_comparison(const Config& config) {
  const MutedWarnings muted;  // they would repeat the run's own
  const auto has_edges = [](const Dataset& dataset) {
    return dataset.related ? !dataset.related->relations.empty() : dataset.graph.num_edges() > 0;
  };
  if (const Loading loading; !has_edges(load_lean_dataset(config.data)))
    fail("--compare: trains again without edges, but this data has none. Leave it out.");
  for_each_distinct_job(without_messages(config), [](Job& job) { job.make_loaders(); });
}

std::vector<Summary> train_without_edges(const Config& config, const std::filesystem::path& directory,
                                         const RunOptions& options) {
  if (options.progress && Ranks::own() == 0) std::cerr << "now the same without edges\n";
  Config bare = without_messages(config);
  bare.output = directory / run_without_edges;
  const MutedWarnings muted;
  return train(bare, {.overwrite = !options.resume,
                      .resume = options.resume,
                      .progress = options.progress,
                      .stop_on_signals = options.stop_on_signals,
                      .should_stop = options.should_stop})
      .summaries;
}

}  // namespace

RunResult train(const Config& config, const RunOptions& options) {
  if (options.resume && options.overwrite) fail("--resume keeps a run and --overwrite replaces it. Choose one.");
  std::optional<SurvivesFailedWrites> survives;
  if (options.stop_on_signals) survives.emplace();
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
  const auto runs = runs_of(whole);
  const bool repeats = runs.size() > 1;
  const auto folder_of = [&](const SingleRun& run) { return repeats ? result.directory / run.name : result.directory; };
  // Nothing is written or removed until the job has shown that it can start, with every seed and fold.
  if (options.compare) check_comparison(whole);
  std::string page;
  if (repeats) {
    for_each_distinct_job(whole, [](Job& job) { job.make_loaders(); });
  }

  std::optional<std::string> positive =
      whole.data.positive;  // the rarer class of one fold need not be that of the next
  for (SingleRun run : runs) {
    run.config.data.positive = positive;
    Trainer trainer(run.config, resumes ? on_first_rank([&] { return choose_checkpoint(folder_of(run)); }) : "");
    if (const Schema& schema = trainer.data().schema; schema.positive_class())
      positive = schema.classes()[*schema.positive_class()];
    if (result.directory.empty())
      result.directory = on_first_rank([&] { return claim.emplace(whole, options).path(); });
    if (claim && repeats && result.summaries.empty())
      (resumes ? reopen_run_directory : start_run_directory)(result.directory, whole);
    result.summaries.push_back(fit_in(folder_of(run), trainer, options, page));
  }
  if (claim && repeats) {
    std::vector<std::string> names(runs.size());
    std::ranges::transform(runs, names.begin(), &SingleRun::name);
    page = overview_of(result.directory, names);
  }
  const auto sum_up = [&] {
    if (!claim) return;
    write_summary(result.directory, result.summaries, result.without_edges);
    write_report(result.directory, verdicts_of(result.summaries, result.without_edges),
                 doubts_about(whole, result.summaries), page);
  };
  if (repeats) sum_up();
  if (options.compare) {
    result.without_edges = train_without_edges(whole, result.directory, options);
    sum_up();
  }
  if (!claim) return result;
  if (options.progress) std::cerr << format_verdicts(verdicts_of(result.summaries, result.without_edges));
  for (const std::string& doubt : doubts_about(whole, result.summaries)) warn(doubt);
  return result;
}

}  // namespace graphfit
