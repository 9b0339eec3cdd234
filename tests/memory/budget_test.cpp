#include "exec/budget/cost_model.h"
#include "support/checks.h"
#include "support/files.h"
#include "support/graphs.h"

namespace graphfit::test {
namespace {

/// Attention between all nodes of a pack, masked to each graph: its memory grows with the square of the pack.
class DenseAttention : public NodeLayer {
 public:
  explicit DenseAttention(const Dims& dims) : map_(register_module("map", torch::nn::Linear(dims.in, dims.out))) {}
  Tensor forward(const Graph& graph, const Tensor& x) override {
    const Tensor h = map_(x);
    const Tensor apart = graph.node_graphs().unsqueeze(0).ne(graph.node_graphs().unsqueeze(1));
    return h.mm(h.t()).masked_fill(apart, -1e9).softmax(1).mm(h);
  }

 private:
  torch::nn::Linear map_;
};

/// Centres on the mean of its pack, and offers no summary.
class WholeStep : public LinearLayer {
 public:
  using LinearLayer::forward;
  using LinearLayer::LinearLayer;
  Tensor forward(const Graph& graph, const Tensor& x) override { return LinearLayer::forward(graph, x - x.mean(0)); }
  Reach reach() const override { return Reach::whole_step; }
};

class TorchDropout : public NodeLayer {
 public:
  explicit TorchDropout(const Dims& dims) : map_(register_module("map", torch::nn::Linear(dims.in, dims.out))) {}
  Tensor forward(const Graph& /*graph*/, const Tensor& x) override { return at::dropout(map_(x), 0.5, is_training()); }

 private:
  torch::nn::Linear map_;
};

Config job_of(const std::string& file, const std::vector<std::string>& overrides) {
  Registry registry = test_registry();
  registry.add<DenseAttention>("dense_attention");
  registry.add<TorchDropout>("torch_dropout");
  registry.add<WholeStep>("whole_step");
  std::vector<std::string> all{"device=cpu", "batch={}", "train.epochs=2"};
  if (file.ends_with("quickstart.yaml"))
    all.insert(all.end(), {"data.generate.graphs=300", "data.generate.max_nodes=600"});
  all.insert(all.end(), overrides.begin(), overrides.end());
  return load_config(source_path(file), all, registry);
}

Config generated_job(const std::vector<std::string>& overrides = {}) {
  return job_of("configs/quickstart.yaml", overrides);
}

Config with_budget(Config config, int64_t bytes) {
  config.memory.budget = bytes;
  return config;
}

struct PackLog : Observer {
  void on_step(const Trainer& /*trainer*/, const StepReport& report) override {
    const StepResult& result = report.result;
    packs.insert(packs.end(), result.packs.begin(), result.packs.end());
    retries += result.retries;
  }
  double share_predicted_within(double tolerance) const {
    const auto close = std::ranges::count_if(packs, [&](const PackReport& pack) {
      return std::abs(static_cast<double>(pack.predicted_bytes) / static_cast<double>(pack.measured_bytes) - 1) <=
             tolerance;
    });
    return static_cast<double>(close) / static_cast<double>(packs.size());
  }
  std::vector<PackReport> packs;
  int64_t retries = 0;
};

/// The first step's gradient, and into how many packs it was split.
std::pair<std::vector<double>, int64_t> first_gradient(const Config& config) {
  std::vector<double> values;
  const Trainer trainer(config);
  const auto packs = std::ssize(trainer.executor().accumulate(trainer.loader().epoch(1)[0]).packs);
  for (const Tensor& parameter : trainer.model().parameters())
    std::ranges::copy(values_of(parameter.grad()), std::back_inserter(values));
  return {values, packs};
}

void expect_same_gradient_at_the_minimum(Config config) {
  for (const auto& [precision, tolerance] : {std::pair(Precision::float64, 1e-9), {Precision::float32, 1e-3}}) {
    config.train.precision = precision;
    const auto [split, packs] = first_gradient(with_budget(config, plan(config).min_budget_bytes));
    const auto [whole, one] = first_gradient(config);
    EXPECT_GT(packs, 1);
    EXPECT_EQ(one, 1);
    const double error = relative_error(to_tensor(split), to_tensor(whole));
    EXPECT_LT(error, tolerance);
    ::testing::Test::RecordProperty("error_" + name_of(precision), fmt::to_string(error));
  }
}

class AnyLayer : public ::testing::TestWithParam<std::string> {
 protected:
  Config config() const { return generated_job({"model.layers.0.type=" + GetParam()}); }
};
INSTANTIATE_TEST_SUITE_P(, AnyLayer, ::testing::Values("gcn", "sage", "gin", "edge_conv", "dense_attention"),
                         [](const auto& layer) { return layer.param; });

TEST_P(AnyLayer, KeepsItsMinimumBudgetAndIsPredictedWell) {
  const int64_t minimum = plan(config()).min_budget_bytes;
  for (const int64_t budget : {minimum, 2 * minimum, 8 * minimum}) {
    PackLog log;
    const Summary summary = Trainer(with_budget(config(), budget)).fit({&log});
    EXPECT_LE(summary.peak_bytes, budget);
    EXPECT_TRUE(summary.exact);
    EXPECT_EQ(log.retries, 0);
    EXPECT_GE(log.share_predicted_within(0.05), 0.99);
  }
}

TEST_P(AnyLayer, IsRefusedBelowItsMinimumWithAFigureThatWorks) {
  const int64_t minimum = plan(config()).min_budget_bytes;
  for (const int64_t budget : {minimum * 9 / 10, minimum / 3, int64_t{2000}}) {
    const std::string refusal = error_of<DoesNotFit>([&] { Trainer(with_budget(config(), budget)); });
    ASSERT_THAT(refusal, HasSubstr("Raise memory.budget to "));
    const std::string figure = refusal.substr(refusal.find("Raise memory.budget to ") + 23);
    const int64_t suggested = parse_bytes(figure.substr(0, figure.find('B') + 1)).value_or(0);
    EXPECT_GE(suggested, minimum) << refusal;
    EXPECT_LE(suggested, minimum * 5 / 4) << refusal;
  }
}

TEST_P(AnyLayer, HasTheSameGradientAtItsMinimumBudget) { expect_same_gradient_at_the_minimum(config()); }

TEST(Budgets, OnDdTheMinimumGivesTheSameGradient) {
  SKIP_WITHOUT_DATA("tu/DD.zip");
  for (const char* layer : {"edge_conv", "gin"}) {
    expect_same_gradient_at_the_minimum(job_of("configs/dd_gin.yaml", {"data.path=" + public_data("tu/DD.zip").string(),
                                                                       std::string("model.layers.0.type=") + layer}));
  }
}

TEST(Budgets, TheMinimumIsHonestAndTheCapHoldsWithTheCheckOff) {
  const Config unchecked = generated_job({"memory.check=false", "sampler=shuffle", "model.layers.0.width=256"});
  Trainer trainer(with_budget(unchecked, plan(unchecked).min_budget_bytes * 4 / 5));
  EXPECT_THAT(error_of<DoesNotFit>([&] { trainer.fit(); }),
              Mentions("600 nodes", "ran out of memory", "Raise memory.budget"));
}

TEST(Budgets, RoomForAStepButNotForAdamNamesTheOptimizerState) {
  const std::vector<std::string> wide{"model.layers.0.width=512", "data.generate.max_nodes=30"};
  Config config = generated_job(wide);
  config.optimizer = recipe<Sgd>("sgd");
  const int64_t without_state = plan(config).min_budget_bytes;
  EXPECT_NO_THROW(Trainer(with_budget(config, without_state)));
  EXPECT_THAT(error_of<DoesNotFit>([&] { Trainer(with_budget(generated_job(wide), without_state)); }),
              HasSubstr("of optimizer state with optimizer=sgd"));
}

TEST(Budgets, AModelLargerThanTheMachineIsRefusedByName) {
  EXPECT_THAT(error_of<DoesNotFit>([] { Trainer(generated_job({"model.layers.0.width=1000000"})); }),
              Mentions("model.layers.0", "parameters", "to give"));
}

TEST(Budgets, SkipLowersTheMinimumAndLeavesOutWhatDoesNotFit) {
  const Config skipping = generated_job({"batch.oversize=skip"});
  const int64_t lowest = plan(skipping).min_budget_bytes;
  const int64_t all = plan(generated_job()).min_budget_bytes;
  ASSERT_LT(lowest, all);
  for (const int64_t budget : {lowest, (lowest + all) / 2, all}) {
    PackLog log;
    const Summary summary = Trainer(with_budget(skipping, budget)).fit({&log});
    EXPECT_EQ(summary.exact, budget == all);
    EXPECT_EQ(log.retries, 0);
  }
  EXPECT_THAT(error_of<DoesNotFit>([&] { Trainer(with_budget(skipping, lowest - 1)); }), HasSubstr("even graph"));
}

TEST(Budgets, TheMinimumCoversTheSplitOfEverySeed) {
  const auto job = [](const std::string& seeds) {
    return generated_job({"data.split={train: 0.1, test: 0.9}", "seed=" + seeds});
  };
  std::vector<int64_t> minima;
  for (const char* seed : {"0", "1", "2", "3"}) minima.push_back(plan(job(seed)).min_budget_bytes);
  const auto [least, most] = std::ranges::minmax(minima);
  ASSERT_LT(least, most);
  EXPECT_EQ(plan(job("[0, 1, 2, 3]")).min_budget_bytes, most);
  const Scratch folder;
  Config config = with_budget(job("[0, 1, 2, 3]"), most - 1);
  config.output = folder / "run";
  EXPECT_THROW(train(config, {.progress = false}), DoesNotFit);
  EXPECT_FALSE(fs::exists(config.output));
}

TEST(Budgets, FillUsesMostOfTheRoom) {
  const Config config = with_budget(generated_job({"batch.size=fill"}), 4 << 20);
  const int64_t room = plan(config).room_bytes;
  PackLog log;
  Trainer(config).fit({&log});
  std::ranges::sort(log.packs, {}, &PackReport::measured_bytes);
  EXPECT_GT(log.packs[log.packs.size() / 2].measured_bytes, room * 8 / 10);
  EXPECT_LE(log.packs.back().measured_bytes, room * 101 / 100);
}

TEST(Budgets, ALoneGraphThatCannotStreamKeepsItsMinimumAndIsEstimatedBelowIt) {
  const Config config = job_of("examples/node_classification.yaml", {"model.layers.0={type: whole_step, width: 4096}"});
  const int64_t minimum = plan(config).min_budget_bytes;
  EXPECT_LE(Trainer(with_budget(config, minimum)).fit().peak_bytes, minimum);
  const Plan refused = plan(with_budget(config, minimum / 2));
  EXPECT_TRUE(refused.min_is_estimate);
  EXPECT_THAT(refused.refusal, Mentions("the graph (240 nodes", "cannot be streamed, since layer0 reads"));
  EXPECT_GE(refused.min_budget_bytes, minimum);
  EXPECT_LE(refused.min_budget_bytes, minimum * 11 / 10);
}

TEST(Budgets, ProbingLeavesNoTrace) {
  const PreparedData data = all_for_training(collection_of({{9, 20}, {4, 3}, {12, 30}}));
  const auto model = std::make_shared<Model>(
      ModelOptions{.layers = {{recipe<TorchDropout>("own"), 8}}, .norm = Norm::batch}, data.shape);
  TensorMap before = weights_of(*model);
  for (auto& [name, tensor] : before) tensor = tensor.detach().clone();
  at::manual_seed(3);
  const Tensor expected = at::rand({4});
  at::manual_seed(3);
  Executor executor(model, CrossEntropyLoss());
  const Budget budget(executor, {{data.train}, {data.train}});
  EXPECT_TRUE(at::rand({4}).equal(expected));
  EXPECT_TRUE(model->is_training());
  for (const auto& [name, tensor] : weights_of(*model)) EXPECT_TRUE(tensor.equal(before[name])) << name;
}

TEST(Budgets, WhereSplittingChangesTheMathsThePlanAndTheRunSaySo) {
  for (const auto& [change, cause] : {std::pair("model.layers.0.type=whole_step", "layer0 takes its statistics"),
                                      {"model.layers.0.type=torch_dropout", "layer0 draws from"}}) {
    const Config whole = generated_job({change});
    EXPECT_EQ(plan(whole).why_inexact, "");
    EXPECT_TRUE(Trainer(whole).fit().exact);
    const Config split = with_budget(whole, plan(whole).min_budget_bytes);
    const Warnings warnings;
    EXPECT_THAT(plan(split).why_inexact, HasSubstr(cause));
    EXPECT_FALSE(Trainer(split).fit().exact);
    EXPECT_THAT(warnings.text(), HasSubstr(cause));
  }
}

TEST(Budgets, ThePlanNamesTheLargestGraphsAndPredictsTheRun) {
  const Config config = with_budget(generated_job(), 3 << 20);
  const Plan planned = plan(config);
  PackLog log;
  Trainer(config).fit({&log});
  EXPECT_EQ(planned.largest.front().size.nodes, 600);
  EXPECT_DOUBLE_EQ(planned.steps->mean_packs * planned.steps->per_epoch * 2, log.packs.size());
  EXPECT_GT(planned.steps->worst_uncapped_bytes, planned.budget_bytes);
  EXPECT_LE(planned.predicted_peak_bytes, planned.budget_bytes);
}

TEST(CostModels, FollowTheHighestPhaseAndLearnFromPacks) {
  std::vector<Measurement> probes;
  RandomStream random{RandomKey(0)};
  const auto phases = [](const PackSize& size) {
    return std::vector{4000 * size.nodes + 500'000, 100 * size.nodes + 900 * size.edges};
  };
  for (int64_t i = 0; i < 12; ++i) {
    const PackSize size{random.below(1000), random.below(2000), 1 + i % 3, 1 + i % 3, 0};
    probes.push_back({size, 0, phases(size), {}});
  }
  CostModel model(probes);
  const PackSize sparse{50'000, 10'000, 30, 30, 0};
  const PackSize dense{2000, 400'000, 5, 5, 0};
  EXPECT_NEAR(model.peak(sparse), phases(sparse)[0], 10);
  EXPECT_NEAR(model.peak(dense), phases(dense)[1], 10);
  model.observe(sparse, phases(sparse)[0] * 11 / 10);
  EXPECT_NEAR(model.peak(dense), 1.1 * phases(dense)[1], 100);
}

}  // namespace
}  // namespace graphfit::test
