#include <sys/resource.h>

#include <csignal>

#include "app/json.h"
#include "core/text.h"
#include "support/checks.h"
#include "support/files.h"
#include "support/jobs.h"

namespace graphfit::test {
namespace {

TEST(Resume, FromAnyMomentGivesTheUndisturbedRun) {
  using Overrides = std::vector<std::string>;
  for (const Overrides& overrides :
       {Overrides(), {"batch.size=fill", "batch.max_nodes=600", "optimizer={type: sgd, momentum: 0.9}"}}) {
    const Scratch folder;
    const Summary expected = resume(resumable_job(folder / "whole", overrides));
    for (int64_t moment = 1; moment <= 13; ++moment) {
      const Config config = resumable_job(folder / std::to_string(moment), overrides);
      crash_at(config, moment);
      const Summary summary = resume(config);
      expect_same_run(config.output, folder / "whole");
      EXPECT_EQ(summary.test.of("loss"), expected.test.of("loss"));
      EXPECT_EQ(summary.packs_by_nodes, expected.packs_by_nodes);
    }
  }
}

TEST(Resume, UnderOtherCapsTrainsEachDrawOnce) {
  const Scratch folder;
  for (const std::string size : {"16", "fill"}) {
    const int64_t before = crash_at(resumable_job(folder / size, {"batch.size=" + size}), 3);
    Crash never(-1);
    resume(resumable_job(folder / size, {"batch.size=" + size, "batch.max_nodes=170", "memory.budget=64MiB"}), &never);
    EXPECT_GT(before, 0);
    EXPECT_EQ(before + never.graphs, 4 * Trainer(resumable_job("")).data().train->count());
  }
}

TEST(Resume, KeepsAnEarlyStopAndExtendsAFinishedRun) {
  const Scratch folder;
  const auto job = [&](const char* patience) {
    return resumable_job(folder.path(), {"optimizer.lr=0", "model.norm=none", "train.epochs=6", patience});
  };
  for (int repeat = 0; repeat < 2; ++repeat) {
    EXPECT_EQ(resume(job("train.patience=2")).best_epoch, 1);
    EXPECT_EQ(std::ranges::count(read_file(folder / "metrics.jsonl"), '\n'), 3);
  }
  resume(job("train.patience=null"));
  EXPECT_EQ(std::ranges::count(read_file(folder / "metrics.jsonl"), '\n'), 6);
}

TEST(Resume, GoesOnThroughSeveralSeeds) {
  const Scratch folder;
  resume(resumable_job(folder / "whole", {"seed=[1, 2]"}));
  const Config config = resumable_job(folder / "cut", {"seed=[1, 2]"});
  crash_at(config, 22);
  resume(config);
  for (const char* seed : {"seed-1", "seed-2"}) expect_same_run(folder / "cut" / seed, folder / "whole" / seed);
  EXPECT_EQ(Json::parse(read_file(folder / "cut/summary.json"))["runs"], 2);
}

TEST(Resume, PassesOverADamagedCheckpoint) {
  const Scratch folder;
  resume(resumable_job(folder / "whole"));
  const std::vector<std::function<void(std::string&)>> damages{
      [](std::string& bytes) { bytes.resize(bytes.size() / 2); }, [](std::string& bytes) { bytes.clear(); },
      [](std::string& bytes) { bytes[bytes.size() - 100] ^= 1; },
      [](std::string& bytes) { bytes[bytes.find("\\\"draws\\\":") + 10] ^= 1; }};
  for (int number = 0; const auto& damage : damages) {
    const std::string name = std::to_string(number++);
    crash_at(resumable_job(folder / name), 7);
    std::string bytes = read_file(folder / name / "checkpoint.safetensors");
    damage(bytes);
    folder.write(name + "/checkpoint.safetensors", bytes);
    folder.write(name + "/metrics.jsonl", read_file(folder / name / "metrics.jsonl") + "{\"epoch\": 2, \"tra");
    const Warnings warnings;
    resume(resumable_job(folder / name));
    EXPECT_THAT(warnings.text(), Mentions("checkpoint.safetensors", "the checkpoint before it"));
    expect_same_run(folder / name, folder / "whole");
  }
  for (const char* file : {"0/checkpoint.safetensors", "0/checkpoint.previous.safetensors"}) folder.write(file, "x");
  EXPECT_THAT(error_of([&] { resume(resumable_job(folder / "0")); }), Mentions("no checkpoint is whole", "start_from"));
  EXPECT_TRUE(fs::exists(folder / "0/weights.safetensors"));
}

TEST(Resume, AFullDiskKeepsTheLastCheckpoint) {
  const Scratch folder;
  resume(resumable_job(folder / "whole"));
  const Config config = resumable_job(folder / "full");
  crash_at(config, 6);
  const std::string saved = read_file(folder / "full/checkpoint.safetensors");
  rlimit usual{};
  getrlimit(RLIMIT_FSIZE, &usual);
  const rlimit small{saved.size() / 2, usual.rlim_max};
  const auto handler = std::signal(SIGXFSZ, SIG_IGN);
  setrlimit(RLIMIT_FSIZE, &small);
  const std::string message = error_of<Error>([&] { resume(config); });
  setrlimit(RLIMIT_FSIZE, &usual);
  static_cast<void>(std::signal(SIGXFSZ, handler));
  EXPECT_THAT(message, Mentions("checkpoint.safetensors: cannot be written", "--resume"));
  EXPECT_TRUE(read_file(folder / "full/checkpoint.safetensors") == saved);
  resume(config);
  expect_same_run(folder / "full", folder / "whole");
}

TEST(Resume, RefusesAnotherConfigOrOtherDataAndTouchesNothing) {
  const Scratch folder;
  crash_at(resumable_job(folder / "run"), 6);
  const std::string config = read_file(folder / "run/config.yaml");
  EXPECT_THAT(error_of([&] { resume(resumable_job(folder / "run", {"model.layers.0.width=9"})); }),
              Mentions("model.layers.0.width is 9, but was 8", "train.start_from"));
  EXPECT_THAT(error_of([&] { resume(resumable_job(folder / "run", {"train.clip=1"})); }),
              HasSubstr("train.clip is 1, but was not set"));
  EXPECT_THAT(error_of([&] { resume(resumable_job(folder / "run", {"train.epochs=1"})); }), HasSubstr("at least 2"));
  EXPECT_EQ(read_file(folder / "run/config.yaml"), config);

  const auto on_table = [&](const char* rows) {
    const fs::path table = folder.write("nodes.csv", std::string("x,label,split\n1,a,train\n2,b,train\n") + rows);
    return resumable_job(folder / "table",
                         {"data={path: " + table.string() + "}", "task=node_classification", "model={}"});
  };
  resume(on_table("3,a,val\n"));
  EXPECT_THAT(error_of([&] { resume(on_table("4,a,val\n")); }), HasSubstr("data or its split has changed"));
  for (const char* file : {"checkpoint.safetensors", "checkpoint.previous.safetensors"})
    fs::remove(folder / "table" / file);
  EXPECT_THAT(error_of([&] { resume(on_table("3,a,val\n")); }), Mentions("has finished", "--overwrite"));
}

TEST(Resume, ATrainerSavesAndReadsCheckpointsItself) {
  struct Saver final : Observer {
    void on_step(const Trainer& trainer, const StepReport& report) override {
      if (report.epoch == 2 && report.step == 1) trainer.save_checkpoint(folder / "mine");
    }
    Scratch folder;
  } saver;
  const double loss = Trainer(resumable_job("")).fit({&saver}).test.of("loss");
  EXPECT_EQ(Trainer(resumable_job(""), saver.folder / "mine").fit().test.of("loss"), loss);
  EXPECT_THAT(error_of([&] { Trainer(resumable_job("", {"optimizer=sgd"}), saver.folder / "mine"); }),
              HasSubstr("another model or optimizer"));

  SKIP_WITHOUT_PYTHON();
  const char* script = "from safetensors.torch import load_file; print(int(load_file('mine')['optimizer/steps']))";
  EXPECT_EQ(run_program("python", {"-c", script}, saver.folder.path()).out, "4\n");
}

TEST(Resume, Version1StillResumes) {
  const Scratch folder;
  fs::copy(source_path("tests/formats/run-v1-checkpoint"), folder / "run");
  const Config config = load_config(folder / "run/config.yaml", {"output=" + (folder / "run").string()});
  const Json expected = Json::parse(read_file(folder / "run/expected.json"));
  Crash never(-1);
  EXPECT_NEAR(resume(config, &never).test.of("loss"), expected["test_loss"], 1e-6);
  EXPECT_LT(never.graphs, config.train.epochs * Trainer(config).data().train->count());
}

TEST(Resume, SurvivesSignalsAndKills) {
  const Scratch folder;
  const Outcome outcome = run_program(
      "/usr/bin/env", {"python3", source_path("scripts/crash_check.py"), program_path("graphfit"), "4"}, folder.path());
  EXPECT_THAT(outcome.out, HasSubstr("all equal")) << outcome.err;
}

TEST(StartFrom, KeepsTheMeaningOfCategoriesAndRenewsTheHeadForOtherClasses) {
  const Scratch folder;
  const auto job = [&](const std::string& name, const std::string& rows, const std::string& start) {
    const fs::path table = folder.write(name + ".csv", "colour,label,split\n" + rows);
    return parse_config(
        fmt::format("{{data: {{path: {}}}, task: node_classification, device: cpu, output: {},"
                    " model: {{layers: [{{type: linear, width: 8}}]}}, train: {{start_from: {}}}}}",
                    table.string(), (folder / name).string(), start));
  };
  Config first = job("first", "green,go,train\nred,stop,train\n", "a");
  first.train.start_from.clear();
  train(first, {.progress = false});

  // Fitted anew, amber would take the place of green, and green that of red.
  Config second = job("second", "amber,stop,train\ngreen,go,train\ngreen,go,test\nred,stop,test\n", folder / "first");
  second.optimizer = recipe<Adam>("adam", {.lr = 0});
  EXPECT_LT(Trainer(second).fit().test.of("loss"), 0.05);

  const Warnings warnings;
  const Trainer third(job("third", "green,apple,train\nred,cherry,train\n", folder / "first"));
  EXPECT_THAT(warnings.text(), Mentions("2 of the 4 weights start anew", "head.linear.weight"));
  EXPECT_THAT(error_of([&] { Trainer(job("fourth", "a,b,train\nc,d,train\n", folder / "none")); }),
              HasSubstr("train.start_from"));

  crash_at(second, 5);
  fs::remove_all(folder / "first");
  EXPECT_LT(resume(second).test.of("loss"), 0.05);
}

// Its one table has the columns id1 and id2, which are now the ends of edges. Its scores were those of the common
// class.
TEST(Resume, AnEarlyRunKeepsItsTableAndHasItsBestEpochScoredAnew) {
  const Scratch folder;
  fs::copy(source_path("tests/formats/run-v1-rare-class"), folder / "run");
  const fs::path table = source_path("tests/formats/rare-class.csv");
  const Config config = load_config(folder / "run/config.yaml", {"data.path=" + table.string(), "train.epochs=4",
                                                                 "output=" + (folder / "run").string()});
  EXPECT_EQ(predict(folder / "run", table).ids.size(), 100U);
  const Summary summary = resume(config);
  EXPECT_EQ(summary.decisions.at(0).positive_class, "fraud");
  EXPECT_LT(summary.val.of("average_precision"), 0.6);
  EXPECT_DOUBLE_EQ(evaluate_run(folder / "run").of("val_average_precision"), summary.val.of("average_precision"));
}

}  // namespace
}  // namespace graphfit::test
