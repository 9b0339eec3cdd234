// Related tables under a budget, resumed, on ranks, with encoders and heads, and on a GPU.

#include "app/json.h"
#include "extending/eight_packs.h"
#include "gpu/on_a_gpu.h"
#include "related/shop.h"

namespace graphfit::test {
namespace {

const std::vector<std::string> with_batch_norm{"model.norm=batch", "model.dropout=0.2"};

std::vector<std::string> operator+(std::vector<std::string> overrides, const std::vector<std::string>& more) {
  overrides.insert(overrides.end(), more.begin(), more.end());
  return overrides;
}

TEST(RelatedJobs, TrainAlikeAtTheLeastBudget) {
  const Scratch folder(Shop().files());
  for (const bool has_times : {true, false}) {
    const std::vector<std::string> job =
        with_batch_norm + std::vector<std::string>{"model.layers.0.width=128",
                                                   has_times ? "sampler.fanout=20" : "sampler=shuffle",
                                                   "batch.size=96"};
    const auto config = [&](const std::string& budget) {
      return shop_job(folder.path(), shop_tables(has_times) + about_orders,
                      job + std::vector{"memory.budget=" + budget});
    };
    const int64_t least = plan(config("1GiB")).min_budget_bytes;
    const History roomy{Trainer(config("1GiB"))};
    const History tight{Trainer(config(std::to_string(least)))};
    EXPECT_LE(tight.summary.peak_bytes, least);
    EXPECT_LT(tight.summary.peak_bytes, roomy.summary.peak_bytes);
    EXPECT_TRUE(tight.summary.exact);
    for (size_t i = 0; i < roomy.losses.size(); ++i) EXPECT_NEAR(tight.losses[i], roomy.losses[i], 1e-9) << i;
  }
}

TEST(RelatedJobs, NoSamplePassesItsBound) {
  const Scratch folder(Shop().files());
  for (const std::string& questions : {about_customers, about_orders}) {
    const Trainer trainer(
        shop_job(folder.path(), shop_tables() + questions, {"model.layers.0.repeat=3", "sampler.fanout=[4, 2, -1]"}));
    for (const Step& step : Loader(trainer.data().train, nullptr, {.size = 1}).epoch(1)) {
      EXPECT_LE(step.pack(0).graph.num_nodes(), step.size().nodes);
      int64_t edges = 0;
      for (const Graph& hop : step.pack(0).wanted.hops) edges += hop.num_edges();
      EXPECT_LE(edges, step.size().edges);
    }
  }
}

TEST(RelatedJobs, ResumeToTheSameBitsAndRefuseChangedTables) {
  Shop shop;
  const Scratch folder(shop.files());
  const auto job = [&](const char* run) {
    return shop_job(folder.path(), shop_tables() + about_orders,
                    with_batch_norm + std::vector<std::string>{"output=" + (folder / run).string(), "train.epochs=2",
                                                               "checkpoint.seconds=0", "memory.trace=true"});
  };
  resume(job("whole"));
  crash_at(job("broken"), 2);
  crash_at(job("broken"), 4);
  const std::string customers = shop.customers.text();
  shop.customers.rows[0][1] = "99";
  folder.write("customers.csv", shop.customers.text());
  EXPECT_THAT(error_of([&] { resume(job("broken")); }), HasSubstr("has changed"));
  folder.write("customers.csv", customers);
  resume(job("broken"));
  expect_same_run(folder / "broken", folder / "whole");
  EXPECT_NEAR(evaluate_run(folder / "whole").of("test_loss"),
              Json::parse(read_file(folder / "whole/summary.json"))["test_loss"], 1e-6);
}

TEST(RelatedJobs, TwoRanksTrainAsOne) {
  SKIP_WITHOUT_MPI();
  const Scratch folder(Shop().files());
  folder.write("job.yaml", to_yaml(shop_job(folder.path(), shop_tables() + about_orders, with_batch_norm)));
  const auto loss_on = [&](int ranks) {
    const Outcome outcome = mpirun(ranks, {program_path("graphfit"), "train", "job.yaml"}, folder.path());
    EXPECT_EQ(outcome.status, 0) << outcome.err;
    return Json::parse(outcome.out)["test_loss"].get<double>();
  };
  EXPECT_NEAR(loss_on(2), loss_on(1), 1e-6);
}

TEST(RelatedJobs, AnEncoderReadsTheTextOfOneTable) {
  Shop shop;
  const Scratch folder(shop.files());
  const std::vector<std::string> encoded{
      "model.encoder={type: gru, input: products.description, width: 4, word_dropout: 0.2}", "model.norm=batch"};
  Trainer trainer(shop_job(folder.path(), shop_tables() + about_customers, encoded));
  expect_same_in_eight_packs(trainer, 48);
  const Tensor before = answers_on(trainer, shop.files()).begin()->second;
  for (auto& product : shop.products.rows) product[1] = "pen pen pen";
  EXPECT_GT(relative_error(answers_on(trainer, shop.files()).begin()->second, before), 1e-6);

  train(shop_job(folder.path(), shop_tables(false) + about_orders,
                 encoded + std::vector<std::string>{"sampler=shuffle", "output=" + (folder / "run").string()}),
        {.progress = false});
  EXPECT_EQ(predict(folder / "run", folder.path(), {.embeddings = true}).values.sizes(), at::IntArrayRef({160, 8}));
}

TEST(RelatedJobs, ATableWithNoFeaturesLearnsAVectorForEachKey) {
  Shop shop;
  for (auto& order : shop.orders.rows) order[7] = order[2] < "3" ? "1" : "0";
  const Scratch folder(shop.files());
  const auto accuracy = [&](const std::string& vectors) {
    return Trainer(shop_job(folder.path(), shop_tables(false) + about_orders,
                            {"model.layers.0.repeat=1", "train.epochs=40", "sampler=shuffle",
                             "data.tables.products.vectors=" + vectors}))
        .fit()
        .test.of("accuracy");
  };
  EXPECT_EQ(accuracy("null"), 1);
  EXPECT_LT(accuracy("false"), 0.75);
}

TEST(RelatedJobs, SeveralHeadsSplitExactlyAndPredict) {
  const Scratch folder(Shop().files());
  for (const bool has_times : {true, false}) {
    const Config config = shop_job(
        folder.path(), shop_tables(has_times) + ", examples: orders",
        {"task=null",
         "heads=[{name: is_fraud, task: node_classification}, {name: amount, task: node_regression, weight: 0.001}]",
         has_times ? "sampler.pick=latest" : "sampler=shuffle", "output=" + (folder / "run").string()});
    if (has_times) expect_same_in_eight_packs(Trainer(config), 64);
    train(config, {.overwrite = true, .progress = false});
    EXPECT_EQ(predict(folder / "run", folder.path(), {.head = "amount"}).ids.size(), 160);
  }
}

class RelatedOnAGpu : public EachOnAGpu {};
INSTANTIATE_TEST_SUITE_P(, RelatedOnAGpu, ::testing::Values("sage", "hgt", "simple_hgn", "gcn"),
                         [](const auto& layer) { return layer.param; });

TEST_P(RelatedOnAGpu, GivesTheCpuLossesSampledSplitWholeAndStreamed) {
  const Scratch folder(Shop().files());
  const auto run = [&](bool has_times, const std::vector<std::string>& more) {
    return expect_cpu_losses(
               shop_job(folder.path(), shop_tables(has_times) + about_orders,
                        with_batch_norm +
                            std::vector<std::string>{"model.layers.0.type=" + GetParam(), "batch.size=64"} + more))
        .last;
  };
  run(true, {"model.encoder={type: mean, input: description, width: 4}"});
  const EpochReport split = run(true, {"batch.max_nodes=500"});
  EXPECT_GT(split.packs, split.steps);
  run(false, {"sampler=shuffle"});
  EXPECT_LE(run(false, {"sampler=shuffle", "batch.max_edges=500"}).max_pack_edges, 500);
}

}  // namespace
}  // namespace graphfit::test
