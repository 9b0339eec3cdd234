// Launches, uploads and waits, which decide a GPU's speed on small steps. docs/cuda.md has the figures.

#include "gpu/on_a_gpu.h"
#include "large/large.h"
#include "ops/recurrence.h"
#include "pretrained/tiny_bert.h"
#include "related/shop.h"
#include "sequences/sequences.h"
#include "simulated/card.h"
#include "support/jobs.h"

namespace graphfit::test {
namespace {

using simulated::Counts;

/// The counts from the end of each step to the end of the next, within an epoch; and those of whole epochs.
class Counter final : public Observer {
 public:
  explicit Counter(Trainer&& trainer) { trainer.fit({this}); }

  bool reads_step_losses() const override { return false; }
  void on_start(const Trainer& /*trainer*/) override { at_epoch_ = simulated::counts(); }
  void on_step(const Trainer& /*trainer*/, const StepReport& report) override {
    const Counts now = simulated::counts();
    if (report.step > 1 && report.step < report.steps) {
      steps.push_back(now.since(at_step_));
      packs.push_back(std::ssize(report.result.packs));
    }
    at_step_ = now;
  }
  void on_epoch(const Trainer& /*trainer*/, const EpochReport& report) override {
    const Counts now = simulated::counts();
    epochs.push_back(now.since(std::exchange(at_epoch_, now)));
    if (report.is_best) --epochs.back().waits;  // to save the weights
  }

  std::vector<Counts> steps;
  std::vector<int64_t> packs;  ///< of each of those steps
  std::vector<Counts> epochs;

 private:
  Counts at_step_;
  Counts at_epoch_;
};

/// Steps of 32 graphs through three layers of 32.
Config standard_job(const std::vector<std::string>& overrides) {
  return parse_config(R"(
device: cuda
data: {generate: {type: mixing, graphs: 200, min_nodes: 24, max_nodes: 48}}
task: graph_classification
model: {layers: [{type: gin, width: 32, repeat: 3}]}
batch: {size: 32}
train: {epochs: 2})",
                      overrides);
}

struct Limit {
  const char* name;
  std::vector<std::string> overrides;
  int64_t packs;
  int64_t launches;
};

class CardCounts : public ::testing::TestWithParam<Limit> {
 protected:
  ScopedVariable quick{"GRAPHFIT_SIMULATED_KERNELS", "cpu"};  // the counts are the same
};
INSTANTIATE_TEST_SUITE_P(
    , CardCounts,
    ::testing::Values(Limit{"Gin", {}, 1, 80}, Limit{"GinWithBatchNorm", {"model.norm=batch"}, 1, 110},
                      Limit{"GinWithBatchNormInTwoPacks", {"model.norm=batch", "batch.max_nodes=800"}, 2, 400},
                      Limit{"GatOfEightHeads", {"model.layers.0.type=gat", "model.layers.0.heads=8"}, 1, 90},
                      Limit{"Gps", {"model.layers.0.type=gps", "model.layers.0.heads=4"}, 1, 300}),
    [](const auto& limit) { return limit.param.name; });

TEST_P(CardCounts, OfAStepStayWithinTheirLimits) {
  const Counter counter(Trainer(standard_job(GetParam().overrides)));
  ASSERT_THAT(counter.packs, AllOf(Not(IsEmpty()), ::testing::Each(GetParam().packs)));
  for (const Counts& step : counter.steps) {
    EXPECT_LE(step.launches, GetParam().launches) << step.json();
    EXPECT_EQ(step.uploads, GetParam().packs);
    EXPECT_EQ(step.waits, 0) << step.json();
    EXPECT_EQ(step.unordered_sums, 0) << step.json();
  }
  for (const Counts& epoch : counter.epochs) EXPECT_LE(epoch.waits, 2) << epoch.json();
  RecordProperty("launches", std::to_string(counter.steps.back().launches));
}

TEST(CardCount, OfLayersOverTypesDoesNotDependOnHowManyRelationsThereAre) {
  const ScopedVariable quick("GRAPHFIT_SIMULATED_KERNELS", "cpu");
  const Scratch folder(Shop().files());
  const std::string two_relations =
      "tables: {customers: {key: customer_id}, orders: {links: {customer_id: customers}, time: day}}";
  for (const std::string layer : {"sage", "hgt", "simple_hgn"}) {
    const auto step_on = [&](const std::string& tables) {
      return Counter(Trainer(shop_job(
                         folder.path(), tables + about_customers,
                         {"device=cuda", "model.layers.0.type=" + layer, "batch.size=16", "train.precision=float32"})))
          .steps.at(0);
    };
    const Counts of_ten = step_on(shop_tables());
    EXPECT_LE(of_ten.launches, step_on(two_relations).launches + 5) << layer;  // a long row takes one more
    EXPECT_EQ(of_ten.unordered_sums, 0) << layer;
    EXPECT_EQ(of_ten.waits, 0) << layer;
    RecordProperty(layer, fmt::format("{} launches, {} uploads", of_ten.launches, of_ten.uploads));
  }
}

TEST(CardCount, OfAttentionDoesNotDependOnHowManySizesThereAre) {
  const auto launches = [](const std::string& largest) {
    return Counter(Trainer(standard_job({"model.layers.0.type=gps", "model.layers.0.width=8", "train.epochs=1",
                                         "data.generate.graphs=120", "data.generate.max_nodes=" + largest})))
        .steps.at(0)
        .launches;
  };
  EXPECT_EQ(launches("24"), launches("60"));
}

TEST(CardCount, OfWaitsIsAtMostTwoAnEpochInEveryWayOfRunning) {
  const Scratch collection(worded_rings(20, 3, 5));
  const Scratch lone(worded_rings(1, 60, 5));
  const auto expect_two = [](const Scratch& folder, std::vector<std::string> overrides) {
    overrides.insert(overrides.begin(), {"device=cuda", "train.epochs=3", "batch.size=8", "train.clip=1"});
    const Counter counter(Trainer(job_in(folder, worded_job, overrides)));
    for (const Counts& epoch : counter.epochs) {
      EXPECT_LE(epoch.waits, 2) << fmt::format("{}\n", fmt::join(overrides, " ")) << epoch.json();
      EXPECT_EQ(epoch.unordered_sums, 0) << epoch.json();
    }
  };
  const std::string no_encoder = "model.encoder=[]";
  const std::string sampler = "sampler={type: neighbor, fanout: [2]}";
  expect_two(collection, {"model.norm=batch", "batch.max_nodes=12"});
  expect_two(collection, {"model.encoder.0={type: transformer, input: text, width: 8}"});
  expect_two(collection, {"task=node_to_sequence", "metrics=perplexity"});
  expect_two(collection, {"model.encoder.0={type: mean, input: text, width: 8}"});
  expect_two(lone, {no_encoder});
  expect_two(lone, {no_encoder, "model.norm=batch", "batch.max_edges=50"});
  expect_two(lone, {no_encoder, sampler});
  expect_two(lone, {no_encoder, "task=link_prediction"});
  expect_two(lone, {sampler});
}

TEST(CardCount, OfARecurrentLayerIsTwoForEachTimeStepEachWay) {
  for (const Cell cell : {Cell::rnn, Cell::gru, Cell::lstm}) {
    const auto launches = [&](int64_t steps) {
      const int64_t gates = gate_count(cell) * 8;
      const auto input = [](at::IntArrayRef shape) { return at::randn(shape).to(gpu).requires_grad_(); };
      const std::array in{input({3 * steps, gates}), input({gates, 8}), input({gates}), input({3, 8})};
      const Counts before = simulated::counts();
      const Tensor states = recurrence(cell, in[0], in[1], in[2], std::vector<int64_t>(steps, 3), in[3]);
      const Counts between = simulated::counts();
      states.sum().backward();
      return std::pair(between.since(before).launches, simulated::counts().since(between).launches);
    };
    const auto [forward, backward] = launches(10);
    const auto [longer_forward, longer_backward] = launches(20);
    EXPECT_LE(longer_forward - forward, 2 * 10);
    EXPECT_LE(longer_backward - backward, 2 * 10);
  }
}

TEST(CardCount, ASampledStepOfResidentDataUploadsItsSeedsAlone) {
  const Config config = parse_config(R"(
device: cuda
data: {path: unused}
task: node_classification
model: {layers: [{type: sage, width: 8}, {type: gcn}], dropout: 0.2}
sampler: {type: neighbor, fanout: [10, 10], weighted: true}
batch: {size: 100}
train: {epochs: 1})");
  const Counter counter(Trainer(config, lone_dataset(600, 6000)));
  ASSERT_THAT(counter.steps, Not(IsEmpty()));
  for (const Counts& step : counter.steps) {
    EXPECT_EQ(step.uploads, 1);
    EXPECT_LE(step.upload_bytes, sizeof(int64_t) * 100 * 3 + 1024) << "each seed, its row and its label; and padding";
  }
}

TEST(CardCount, DataThatDoesNotFitComesAsOneUploadAPackAheadOfItsUse) {
  const ScopedVariable quick("GRAPHFIT_SIMULATED_KERNELS", "cpu");
  Config config = standard_job({"data.generate.graphs=2000", "train.epochs=1"});
  config.memory.budget = plan(config).min_budget_bytes + (1 << 20);
  const Counter counter{Trainer(config)};
  int64_t ahead = 0;
  for (size_t i = 0; i < counter.steps.size(); ++i) {
    EXPECT_GT(counter.steps[i].upload_bytes, sizeof(float) * 32 * 24);
    EXPECT_LE(counter.steps[i].uploads, counter.packs[i] + 1);
    EXPECT_EQ(counter.steps[i].waits, 0);
    ahead += counter.steps[i].uploads_ahead;
  }
  EXPECT_GT(ahead, std::ssize(counter.steps) / 2);
}

TEST(CardCount, KeptDataSplitsNoStepThatWouldRunWhole) {
  const ScopedVariable quick("GRAPHFIT_SIMULATED_KERNELS", "cpu");
  Config config = standard_job({"data.generate.graphs=2500", "batch.size=128", "model.norm=batch"});
  const Plan roomy = plan(config);
  const int64_t kept = std::ranges::find(roomy.parts, "kept_data", &NamedBytes::name)->bytes;
  ASSERT_GT(kept, 0);
  config.memory.budget = roomy.overhead_bytes + (roomy.predicted_peak_bytes - kept) / 10 * 11 + kept / 2;
  EXPECT_EQ(plan(config).steps.value().max_packs, 1);
}

TEST(CardCount, CopiesRunBesideTheWorkWhereTheBudgetSplitsOrStreams) {
  const ScopedVariable quick("GRAPHFIT_SIMULATED_KERNELS", "cpu");
  const auto expect_overlap = [](Config config, const Dataset& dataset, int64_t room) {
    config.memory.budget = Trainer(config, dataset).budget()->min_bytes() + room;
    const Counts epoch = Counter(Trainer(config, dataset)).epochs.back();
    EXPECT_GT(epoch.bytes_ahead, epoch.upload_bytes / 2) << epoch.json();
    EXPECT_GT(epoch.upload_bytes, 4 * room) << "so much must have been spilt";
  };
  Config config = standard_job({"model.norm=batch", "model.layers.0.width=64", "batch.size=160", "train.epochs=1"});
  expect_overlap(config, load_dataset(config.data), 1 << 20);
  config.task = Task::node_classification;
  config.batch = {};
  expect_overlap(config, lone_dataset(20'000, 60'000), 4 << 20);
}

TEST(CardCount, AnOptimizerThatCannotHaltHasEachLossChecked) {
  struct Plain final : Sgd {
    using Sgd::Sgd;
    bool can_halt() const override { return false; }
  };
  Config config = standard_job({"train.epochs=1"});
  config.optimizer = recipe<Plain>("plain");
  const Counter counter{Trainer(config)};
  ASSERT_THAT(counter.steps, Not(IsEmpty()));
  for (const Counts& step : counter.steps) EXPECT_EQ(step.waits, 1);
}

TEST(CardCount, FrozenWeightsThatFitAreUploadedOnce) {
  const Scratch folder;
  write_tiny_bert(folder, 128);
  const int64_t layer_bytes = sizeof(float) * 12 * 128 * 128;
  const ScopedVariable cache("GRAPHFIT_CACHE", folder / "cache");
  const auto trainer = [&](const std::string& trained) {
    return Trainer(
        job_in(folder, tiny_bert_job, {"device=cuda", "model.encoder.train=" + trained, "batch.max_tokens=100"}));
  };
  // An epoch has some ten chunks, each of which runs two or three frozen layers.
  Trainer moved = trainer("1");
  moved.model().to(at::kCPU);
  Context context;
  EXPECT_TRUE(moved.model().forward(moved.data().graph, context).is_cpu());
  const Counter partly_frozen(trainer("1"));
  for (const Counts& epoch : partly_frozen.epochs) EXPECT_LT(epoch.upload_bytes, layer_bytes);

  // Too many tokens for one chunk.
  std::string nodes = read_file(folder / "data/nodes.csv");
  RandomStream random(RandomKey(1));
  for (int graph = 20; graph < 1000; ++graph) {
    std::string text(18, ' ');
    for (char& letter : text) letter = static_cast<char>('a' + random.below(26));
    nodes += fmt::format("{},0,{},0\n", graph, text);
  }
  folder.write("data/nodes.csv", nodes);
  Trainer all_frozen = trainer("none");
  const Counts before = simulated::counts();
  all_frozen.model().encode_frozen(all_frozen.data().graph);
  EXPECT_THAT(simulated::counts().since(before).upload_bytes,
              AllOf(::testing::Gt(3 * layer_bytes), ::testing::Lt(4 * layer_bytes)));
}

}  // namespace
}  // namespace graphfit::test
