#include <sstream>

#include "app/json.h"
#include "app/progress.h"
#include "app/run_directory.h"
#include "core/text.h"
#include "io/output_file.h"
#include "support/checks.h"
#include "support/files.h"

namespace graphfit::test {
namespace {

Config papers_job(const fs::path& output, std::vector<std::string> overrides = {}) {
  overrides.insert(overrides.begin(), {"output=" + output.string(), "train.epochs=8", "model.norm=batch"});
  return load_config(source_path("examples/node_classification.yaml"), overrides);
}

RunResult train_quietly(const Config& config, bool overwrite = false) {
  return train(config, {.overwrite = overwrite, .progress = false});
}

TEST(RunDirectory, HoldsTheRunAndEvaluateReproducesIt) {
  const Scratch run;
  const Summary summary = train_quietly(papers_job(run.path())).summaries.front();
  const std::vector<std::string> lines = split_text(trim(read_file(run / "metrics.jsonl")), '\n');
  ASSERT_EQ(lines.size(), 8U);
  const Json best = Json::parse(lines[summary.best_epoch - 1]);
  for (const char* key : {"train_loss", "train_seconds", "steps", "packs", "max_pack_nodes", "max_pack_edges",
                          "peak_bytes", "rss_bytes", "retries", "skipped"}) {
    EXPECT_TRUE(best.contains(key)) << key;
  }
  const Json saved = Json::parse(read_file(run / "summary.json"));
  EXPECT_EQ(saved["best_epoch"], best["epoch"]);
  EXPECT_EQ(saved["val_accuracy"], best["val_accuracy"]);
  EXPECT_EQ(saved["parameters"], 4 * 16 + 16 + 2 * 16 + 16 * 3 + 3);
  EXPECT_EQ(saved["exact"], true);
  EXPECT_GE(saved["peak_bytes"], best["peak_bytes"]);
  EXPECT_GE(saved["budget_bytes"], saved["peak_bytes"]);
  const Scores scores = evaluate_run(run.path());
  EXPECT_EQ(scores.size(), 6U);
  for (const Score& score : scores) EXPECT_EQ(saved[score.name], score.value) << score.name;
}

TEST(RunDirectory, EvaluateTakesOtherData) {
  const Scratch run;
  train_quietly(papers_job(run.path()));
  const Scratch other({{"nodes.csv", "id,field,formulas,venue\nx,botany,1,flora\ny,algebra,2,unheard\n"},
                       {"edges.csv", "source,target,weight\nx,y,1\n"}});
  EXPECT_THAT(evaluate_run(run.path(), other.path()).of("accuracy"), ::testing::AnyOf(0, 0.5, 1));
  EXPECT_EQ(evaluate_run(run.path(), source_path("datasets/papers")).of("test_loss"),
            evaluate_run(run.path()).of("test_loss"));
  EXPECT_THAT(error_of([&] { evaluate_run(other.path()); }), HasSubstr("not a run directory"));
}

TEST(RunDirectory, SeveralSeedsGiveAMeanAndADeviation) {
  const Scratch run;
  const auto runs = train_quietly(papers_job(run.path(), {"seed=[4, 9]"})).summaries;
  const Json saved = Json::parse(read_file(run / "summary.json"));
  const double a = runs[0].test.of("loss");
  const double b = runs[1].test.of("loss");
  EXPECT_EQ(saved["runs"], 2);
  EXPECT_DOUBLE_EQ(saved["test_loss"], (a + b) / 2);
  EXPECT_NEAR(saved["test_loss_std"], std::abs(a - b) / std::sqrt(2), 1e-12);
  EXPECT_DOUBLE_EQ(evaluate_run(run.path()).of("test_loss"), (a + b) / 2);
  EXPECT_EQ(evaluate_run(run / "seed-9").of("test_loss"), b);
}

TEST(RunDirectory, IsNeverOverwrittenUnaskedNorByAJobThatCannotStart) {
  const Scratch run;
  train_quietly(papers_job(run.path()));
  run.write("notes.txt", "mine");
  const std::string before = read_file(run / "metrics.jsonl");
  EXPECT_THAT(error_of([&] { train_quietly(papers_job(run.path())); }), HasSubstr("--overwrite"));
  EXPECT_THROW(train_quietly(papers_job(run.path(), {"batch.max_nodes=5"}), true), DoesNotFit);
  EXPECT_EQ(read_file(run / "metrics.jsonl"), before);
  train_quietly(papers_job(run.path(), {"train.epochs=1"}), true);
  EXPECT_EQ(std::ranges::count(read_file(run / "metrics.jsonl"), '\n'), 1);
  EXPECT_EQ(read_file(run / "notes.txt"), "mine");
  const Scratch project(Files{{"config.yaml", "mine"}});
  EXPECT_THAT(error_of([&] { train_quietly(papers_job(project.path()), true); }), HasSubstr("other than a run"));
}

TEST(RunDirectory, TwoRunsCannotShareOne) {
  const Scratch run;
  const ClaimedDirectory first(papers_job(run.path()), {});
  EXPECT_THAT(error_of([&] { train_quietly(papers_job(run.path()), true); }), HasSubstr("another run is writing"));
}

TEST(RunDirectory, EvaluateKeepsNumberedClassesAndTheTypesOfUnusedColumns) {
  const Scratch folder(
      Files{{"nodes.csv", "code,label,split\n1,0,train\n2,1.0,train\n3,0,val\n4,01,test\n12A,0,test\n"}});
  const Config config = papers_job(
      folder / "run", {fmt::format("data={{path: {}, types: {{code: text}}}}", (folder / "nodes.csv").string())});
  const double loss = train_quietly(config).summaries[0].test.of("loss");
  EXPECT_EQ(evaluate_run(folder / "run").of("test_loss"), loss);
  EXPECT_THAT(error_of([&] { evaluate_run(folder / "run", {}, {"seed=5"}); }), HasSubstr("split are fixed"));
}

TEST(RunDirectory, AFailedWriteKeepsTheOldFile) {
  const Scratch folder(Files{{"weights", "old"}, {"weights.partial/blocks_the_write", ""}});
  EXPECT_THAT(error_of<Error>([&] { write_atomically(folder / "weights", {"new"}); }), HasSubstr("cannot be written"));
  EXPECT_EQ(read_file(folder / "weights"), "old");
}

TEST(RunDirectory, Version1StillOpens) {
  for (const char* name : {"run-v1", "run-v1-forecast", "run-v1-sequences"}) {
    const fs::path run = source_path("tests/formats") / name;
    const Json saved = Json::parse(read_file(run / "summary.json"));
    const Warnings warnings;
    const Scores scores = evaluate_run(run);
    ASSERT_GE(scores.size(), 6U);
    for (const Score& score : scores) EXPECT_NEAR(score.value, saved.at(score.name), 1e-4) << name << ' ' << score.name;
    EXPECT_THAT(warnings.text(), Not(HasSubstr("has changed")));
  }
}

TEST(ProgressDisplay, IsABarOnATerminalAndPlainLinesElsewhere) {
  const auto shown = [](int columns) {
    std::ostringstream out;
    Progress progress(out, columns);
    Trainer(papers_job("")).fit({&progress});
    return out.str();
  };
  EXPECT_THAT(shown(80), AllOf(Mentions("\repoch 1/8 [##....", " left"), Not(HasSubstr("\nepoch"))));
  EXPECT_THAT(shown(0), AllOf(Mentions("\nepoch 8/8  train_loss", "val_accuracy"), Not(HasSubstr("\r"))));
}

}  // namespace
}  // namespace graphfit::test
