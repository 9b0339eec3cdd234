#include "support/checks.h"
#include "support/files.h"
#include "support/graphs.h"

namespace graphfit::test {
namespace {

Config small_job(std::vector<std::string> overrides = {}) {
  overrides.insert(overrides.begin(), {"data.generate.graphs=120", "data.generate.max_nodes=200", "train.epochs=3"});
  return load_config(source_path("configs/quickstart.yaml"), overrides);
}

struct History : Observer {
  void on_epoch(const Trainer& /*trainer*/, const EpochReport& report) override { epochs.push_back(report); }
  std::vector<EpochReport> epochs;
};

TEST(Training, TheQuickstartLearnsFromStructure) {
  const auto macro_f1 = [](const std::vector<std::string>& overrides) {
    return Trainer(load_config(source_path("configs/quickstart.yaml"), overrides)).fit().test.of("macro_f1");
  };
  EXPECT_GT(macro_f1({}), 0.85);
  EXPECT_LT(macro_f1({"data.transforms=remove_edges"}), 0.45);
}

TEST(Training, GcnReaches81PercentOnCoraOverTenSeeds) {
  SKIP_WITHOUT_DATA("planetoid/cora");
  const Scratch folder;
  const Config config =
      load_config(source_path("configs/cora_gcn.yaml"),
                  {"data.path=" + public_data("planetoid/cora").string(), "output=" + folder.path().string()});
  const std::vector<Summary> runs = train(config, {.progress = false}).summaries;
  ASSERT_EQ(runs.size(), 10U);
  double mean = 0;
  for (const Summary& run : runs) mean += run.test.of("accuracy") / 10;
  EXPECT_GE(mean, 0.81);
}

TEST(Training, RepeatsBitForBitWithOrWithoutPrefetch) {
  const auto weights = [](const std::vector<std::string>& overrides) {
    Trainer trainer(small_job(overrides));
    trainer.fit();
    return trainer.model().parameters().front();
  };
  EXPECT_TRUE(weights({}).equal(weights({"batch.prefetch=false"})));
  EXPECT_FALSE(weights({}).equal(weights({"seed=1"})));
}

TEST(Training, CapsChangeThePacksAndNotTheScores) {
  History capped;
  const Summary split = Trainer(small_job({"train.precision=float64", "batch.max_nodes=200"})).fit({&capped});
  const Summary whole = Trainer(small_job({"train.precision=float64", "batch={}"})).fit();
  EXPECT_GT(capped.epochs[0].packs, 3 * capped.epochs[0].steps);
  EXPECT_LE(capped.epochs[0].max_pack_nodes, 200);
  EXPECT_NEAR(split.test.of("loss"), whole.test.of("loss"), 1e-7);
  EXPECT_TRUE(split.exact);
}

TEST(Training, FillAndSkipsAreNotExact) {
  EXPECT_FALSE(Trainer(small_job({"batch.size=fill"})).fit().exact);
  const Warnings warnings;
  History history;
  EXPECT_FALSE(Trainer(small_job({"batch.max_nodes=100", "batch.oversize=skip"})).fit({&history}).exact);
  EXPECT_GT(history.epochs[0].skipped, 0);
  EXPECT_THAT(warnings.text(), Mentions("skipping", "training graphs"));
}

TEST(Training, StopsWhenPatienceRunsOutAndKeepsTheBestWeights) {
  History history;
  Trainer trainer(
      small_job({"train={epochs: 500, patience: 4, monitor: val_loss, eval_every: 2}", "optimizer.lr=0.05"}));
  const Summary summary = trainer.fit({&history});
  EXPECT_EQ(std::ssize(history.epochs), summary.best_epoch + 4);
  for (const EpochReport& report : history.epochs) {
    ASSERT_EQ(report.val.empty(), report.epoch % 2 == 1);
    EXPECT_TRUE(report.val.empty() || report.val.of("loss") >= summary.val.of("loss"));
  }
  EXPECT_EQ(evaluate(trainer.executor(), {trainer.data().val, nullptr, trainer.config().batch}, {}).of("loss"),
            summary.val.of("loss"));
}

TEST(Training, WithoutValidationTheLastEpochIsTheBest) {
  const Summary summary = Trainer(small_job({"data.split={train: 1}"})).fit();
  EXPECT_EQ(summary.best_epoch, 3);
  EXPECT_THAT(summary.test, IsEmpty());
  EXPECT_THAT(error_of([] { Trainer(small_job({"data.split={train: 1}", "train.patience=2"})); }),
              Mentions("train.patience", "validation split"));
}

TEST(Training, EvaluationKeepsTheCapsAndBuildsNoGraph) {
  const Trainer trainer(small_job({"batch.max_nodes=200"}));
  int64_t graphs = 0;
  for (const Step& step : Loader(trainer.data().train, nullptr, trainer.config().batch).epoch(0)) {
    trainer.executor().infer(step, [&](const Tensor& outputs, const Pack& pack) {
      EXPECT_FALSE(outputs.requires_grad());
      EXPECT_LE(pack.graph.num_nodes(), 200);
      graphs += outputs.size(0);
    });
  }
  EXPECT_EQ(graphs, trainer.data().train->count());
}

TEST(Training, TheRateWarmsUpAndThenFollowsItsSchedule) {
  const auto factors = [](const std::string& schedule) {
    History history;
    Trainer(
        small_job({"batch={size: all}", "optimizer.lr=0", "train={epochs: 6, warmup: 2, schedule: " + schedule + "}"}))
        .fit({&history});
    std::vector<double> found;
    found.reserve(history.epochs.size());
    for (const EpochReport& report : history.epochs) found.push_back(std::round(100 * report.lr_factor));
    return found;
  };
  EXPECT_THAT(factors("constant"), ElementsAre(50, 100, 100, 100, 100, 100));
  EXPECT_THAT(factors("{type: linear, end: 0.2}"), ElementsAre(50, 100, 100, 80, 60, 40));
  EXPECT_THAT(factors("cosine"), ElementsAre(50, 100, 100, 85, 50, 15));
  EXPECT_THAT(factors("{type: plateau, patience: 2}"), ElementsAre(50, 100, 100, 50, 50, 25));
}

TEST(Training, TheRateFactorAndTheClipReachTheWeights) {
  const auto distance = [](const std::string& train) {
    Trainer trainer(
        small_job({"batch={size: all}", "optimizer={type: sgd, lr: 2}", "train={epochs: 1, " + train + "}"}));
    const Tensor before = at::flatten_dense_tensors(trainer.model().parameters()).detach().clone();
    trainer.fit();
    return (at::flatten_dense_tensors(trainer.model().parameters()) - before).norm().item<double>();
  };
  const double unclipped = distance("clip: null");
  ASSERT_GT(unclipped, 0.1);
  EXPECT_NEAR(distance("clip: 0.01"), 0.02, 1e-6);
  EXPECT_EQ(distance("clip: 1000"), unclipped);
  EXPECT_NEAR(distance("warmup: 4"), unclipped / 4, 1e-6);
}

TEST(Training, ALossThatIsNotFiniteStopsTheRun) {
  Trainer trainer(small_job({"model.norm=none", "optimizer={type: sgd, lr: 1e30}"}));
  EXPECT_THAT(error_of<Error>([&] { trainer.fit(); }), Mentions("epoch 1, step 2", "graph ", "optimizer.lr"));
}

}  // namespace
}  // namespace graphfit::test
