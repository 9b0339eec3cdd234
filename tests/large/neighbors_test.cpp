#include <boost/math/distributions/chi_squared.hpp>

#include "batching/planned_step.h"
#include "graph/storage.h"
#include "large/large.h"
#include "sampling/edge_draw.h"
#include "sequences/sequences.h"

namespace graphfit::test {
namespace {

/// Node 0 has an edge from each other node.
EdgeDraw star_with(const std::vector<float>& weights, const NeighborOptions& options) {
  const int64_t edges = std::ssize(weights);
  return {Graph::from_edges(at::arange(1, edges + 1), at::zeros({edges}, at::kLong), edges + 1,
                            {.edge = {{attribute::weight, to_tensor(weights)}}}),
          options};
}

std::vector<int64_t> drawn_edges(const EdgeDraw& draw, int64_t fanout, uint64_t trial = 0, int64_t node = 0) {
  std::vector<int64_t> edges;
  draw.draw(node, fanout, RandomKey(trial), {}, edges);
  return edges;
}

/// The chance of each sorted outcome, by drawing one edge after another.
void add_chances(std::vector<float> weights, int64_t left, bool replacement, std::vector<int64_t> so_far, double chance,
                 std::map<std::vector<int64_t>, double>& chances) {
  std::ranges::sort(so_far);
  if (left == 0) return static_cast<void>(chances[so_far] += chance);
  const double total = std::reduce(weights.begin(), weights.end());
  so_far.push_back(0);
  for (int64_t edge = 0; edge < std::ssize(weights); ++edge) {
    const float weight = weights[so_far.back() = edge];
    if (!replacement) weights[edge] = 0;
    if (weight > 0) add_chances(weights, left - 1, replacement, so_far, chance * weight / total, chances);
    weights[edge] = weight;
  }
}

TEST(Neighbors, WholeSamplesPassChiSquareAgainstTheWeights) {
  constexpr int trials = 40000;
  const std::vector<float> uneven{1, 0, 2, 8, 0.5, 3, 0};
  for (const bool weighted : {false, true}) {
    for (const bool replacement : {false, true}) {
      const EdgeDraw draw = star_with(uneven, {.weighted = weighted, .replacement = replacement});
      std::map<std::vector<int64_t>, double> chances;
      add_chances(weighted ? uneven : std::vector<float>(7, 1), 3, replacement, {}, 1, chances);
      std::map<std::vector<int64_t>, double> counts;
      for (int trial = 0; trial < trials; ++trial) ++counts[drawn_edges(draw, 3, trial)];
      for (const auto& [outcome, count] : counts) EXPECT_TRUE(chances.contains(outcome)) << "a weight of 0 was drawn";
      double statistic = 0;
      for (const auto& [outcome, chance] : chances)
        statistic += std::pow(counts[outcome] - trials * chance, 2) / (trials * chance);
      EXPECT_LT(statistic, quantile(boost::math::chi_squared(static_cast<double>(chances.size()) - 1), 0.999));
    }
  }
}

TEST(Neighbors, ALargeShareOfTheEdgesIsDrawnEvenlyToo) {
  const EdgeDraw draw = star_with(std::vector<float>(40, 1), {});
  std::vector<double> counts(40);
  for (int trial = 0; trial < 4000; ++trial) {
    const std::vector<int64_t> edges = drawn_edges(draw, 30, trial);
    ASSERT_EQ(std::set(edges.begin(), edges.end()).size(), 30);
    for (const int64_t edge : edges) ++counts[edge];
  }
  double statistic = 0;
  for (const double count : counts) statistic += std::pow(count - 3000, 2) / (4000 * 0.75 * 0.25);
  EXPECT_LT(statistic * 39 / 40, quantile(boost::math::chi_squared(39), 0.999));
}

TEST(Neighbors, SmallCases) {
  EXPECT_THAT(drawn_edges(star_with({0, 0, 5}, {.weighted = true}), 2), ElementsAre(2));
  EXPECT_THAT(drawn_edges(star_with({1, 1}, {.replacement = true}), 5, 0, /*node=*/1), IsEmpty());
  EXPECT_THAT(error_of([] { star_with({1, -1}, {.weighted = true}); }), HasSubstr("at least 0"));
}

class SampledLayer : public ::testing::TestWithParam<std::string> {};
INSTANTIATE_TEST_SUITE_P(, SampledLayer, ::testing::ValuesIn(test_registry().names(Stage::kind_name)),
                         [](const auto& layer) { return layer.param; });

TEST_P(SampledLayer, WithEveryNeighbourEqualsTheWholeGraphAndWithSomeSplitsExactly) {
  const PreparedData data = prepare(lone_dataset(), {}, Task::node_classification);
  ModelOptions options = model_of(GetParam(), 8, 2, Norm::layer, 0.3);
  options.residual = true;
  options.embedding = 8;
  options.jumping_knowledge = JumpingKnowledge::max;
  const int64_t hops = Model(options, data.shape).hops();
  const auto sampled = [&](int64_t fanout) { return sample_neighbors(data.val, {std::vector(hops, fanout)}); };
  ASSERT_EQ(hops == 0, GetParam() == "linear");
  if (hops == 0) return;
  if (GetParam() == "gps" || GetParam() == "gated_gcn") {
    EXPECT_THAT(error_of([&] { Stepped(options, data, first_step(sampled(2))); }),
                Mentions("cannot train on sampled", "layer0"));
    return;
  }
  const Stepped whole(options, data, first_step(data.val));
  const Stepped actual(options, data, first_step(sampled(-1)));
  actual.expect_same_as(whole);
  EXPECT_LT(relative_error(actual.outputs, whole.outputs), 1e-9);

  for (const Norm norm : {Norm::layer, Norm::batch}) {
    options.norm = norm;
    const Step step = first_step(sampled(2));
    const PlannedStep split = PlannedStep(step).repacked(0, [](const PackSize& size) { return size.graphs <= 2; });
    ASSERT_EQ(split.num_packs(), 3);
    Stepped(options, data, split).expect_same_as(Stepped(options, data, step));
  }
}

TEST(Neighbors, BlocksHoldOnlyWhatIsReadAndKeepTheFanOut) {
  const PreparedData data = prepare(lone_dataset(3000, 60000), {}, Task::node_classification);
  const Epoch epoch = Loader(sample_neighbors(data.train, {{5, 3}}), nullptr, {}).epoch(1);
  EXPECT_EQ(epoch.size(), 3) << "1,024 seeds a step";
  const Pack pack = epoch[0].pack(0);
  const std::vector<Graph>& hops = pack.wanted.hops;
  EXPECT_EQ(hops.at(2).num_targets(), 1024);
  EXPECT_EQ(hops[0].num_targets(), hops[2].num_sources());
  EXPECT_EQ(at::diff(hops[2].incoming().offsets).max().item<int64_t>(), 5);
  EXPECT_EQ(at::diff(hops[0].incoming().offsets).max().item<int64_t>(), 3);
  EXPECT_LE(hops[0].num_edges() + hops[2].num_edges(), epoch[0].size().edges);
  const Tensor prefetched = epoch[1].pack(0).wanted.hops[0].keys(Level::edge);
  EXPECT_TRUE(prefetched.equal(epoch[1].pack(0).wanted.hops[0].keys(Level::edge)));
}

TEST(Neighbors, EdgeAndLinkStepsSplitExactlyAndNoBlockHasALinkOfItsStep) {
  for (const Task task : {Task::edge_classification, Task::link_prediction}) {
    const PreparedData data = prepare(lone_dataset(), {.undirected = true}, task);
    const Step step = first_step(sample_neighbors(data.train, {{-1, 4}}), {.size = 12});
    const PlannedStep split = PlannedStep(step).repacked(0, [](const PackSize& size) { return size.graphs <= 5; });
    const ModelOptions options = model_of("gcn", 8, 2, Norm::batch, 0.3);
    Stepped(options, data, split).expect_same_as(Stepped(options, data, step));

    const auto pairs_in = [](const Graph& graph, const Tensor& ids) {
      return ids.index_select(0, graph.incoming().indices) * 100 + ids.index_select(0, graph.edge_targets());
    };
    const Pack whole = step.pack(0);
    Tensor supervised = pairs_in(*whole.wanted.pairs, whole.wanted.hops.back().keys(Level::node));
    if (task == Task::link_prediction) supervised = supervised.masked_select(whole.targets.flatten().eq(1));
    supervised = at::cat({supervised, supervised % 100 * 100 + supervised.floor_divide(100)});
    int64_t seen = 0;
    for (int64_t i = 0; i < split.num_packs(); ++i) {
      for (const Graph& hop : split.pack(i).wanted.hops)
        seen += at::isin(pairs_in(hop, hop.keys(Level::node)), supervised).sum().item<int64_t>();
    }
    EXPECT_EQ(seen == 0, task == Task::link_prediction);
  }
}

TEST(Neighbors, GivesTheCpuGradientOnAGpu) {
  SKIP_WITHOUT_GPU();
  const PreparedData data = prepare(lone_dataset(), {}, Task::node_classification);
  const Step step = first_step(sample_neighbors(data.train, {{3, 2}}));
  const ModelOptions options = model_of("gcn", 8, 2, Norm::batch, 0.3);
  Stepped(options, data, step, at::kDouble, at::Device(at::kCUDA, 0)).expect_same_as(Stepped(options, data, step));
}

TEST(Neighbors, AConfigTrainsWithinItsBudgetAndCaps) {
  const Scratch folder;
  convert(lone_dataset(20000, 200000), folder / "data");
  const char* const yaml = R"(
device: cpu
data: {path: data, features: [x, weight], split: {train: 0.2, val: 0.05, test: 0.05}}
task: node_classification
model: {layers: [{type: sage, width: 64}, {type: sage}], dropout: 0.5}
sampler: {type: neighbor, fanout: [10, 5], weighted: true, seeds: {type: weighted}}
train: {epochs: 2})";
  const std::vector<double> whole = values_of(first_gradient(Trainer(job_in(folder, yaml))));
  for (const std::string cap : {"memory.budget=3MiB", "batch.max_nodes=5000"}) {
    Trainer trainer(job_in(folder, yaml, {cap}));
    const StepResult result = trainer.executor().accumulate(trainer.loader().epoch(1)[0]);
    EXPECT_GT(result.packs.size(), 1);
    EXPECT_EQ(result.retries, 0);
    EXPECT_LE(result.packs[0].size.nodes, trainer.config().batch.max_nodes.value_or(20000));
    EXPECT_LT(relative_error(flat_gradient(trainer.model()), to_tensor(whole)), 1e-3);
    const Summary summary = trainer.fit();
    EXPECT_LE(summary.peak_bytes, summary.budget_bytes);
    EXPECT_TRUE(summary.exact);
  }
  const auto error_with = [&](const std::string& change) {
    return error_of([&] { Trainer{job_in(folder, yaml, {change})}; });
  };
  EXPECT_THAT(error_with("sampler.fanout=[1,2,3]"), Mentions("3 numbers", "2 hops"));
  EXPECT_THAT(error_with("data.features=[x]"), HasSubstr("edge column named weight"));
  EXPECT_THAT(error_with("model.norm=graph"), HasSubstr("norm0 reads all nodes"));
}

TEST(Neighbors, TheMinimumBudgetTrainsWhereOneSeedAmongEqualsTouchesADensePart) {
  // Each seed has 15 neighbours. Those of seed 37 lie in a dense part, and all others are leaves.
  constexpr int64_t seeds = 100;
  constexpr int64_t nodes = 2000;
  at::manual_seed(0);
  const Tensor of_seeds = at::arange(seeds).repeat_interleave(15);
  const Tensor near = at::randint(seeds, 1000, {15 * seeds}, at::kLong) + at::where(of_seeds == 37, 1000, 0);
  const Tensor dense = at::randint(1000, nodes, {2, 20000}, at::kLong);
  DatasetBuilder builder;
  builder.add_numeric(Level::node, "x", at::randn({nodes, 32}));
  builder.add({"label", Level::node, ColumnType::categorical, {"a", "b"}},
              at::where(at::arange(nodes) < seeds, at::arange(nodes) % 2, -1).to(at::kInt));
  const Scratch folder;
  convert(std::move(builder).build(at::cat({near, dense[0]}), at::cat({of_seeds, dense[1]}), nodes), folder / "data");
  Config config = job_in(folder, R"(
device: cpu
data: {path: data, split: {train: 1}}
task: node_classification
model: {layers: [{type: sage, width: 64, repeat: 4}]}
sampler: {type: neighbor, fanout: 15}
train: {epochs: 1})");
  const Plan planned = plan(config);
  EXPECT_TRUE(planned.min_is_estimate);
  config.memory.budget = planned.min_budget_bytes;
  EXPECT_LE(Trainer(config).fit().peak_bytes, planned.min_budget_bytes);
}

TEST(Neighbors, AStepThatHidesMostLinksGetsAWarning) {
  const Scratch folder;
  convert(lone_dataset(), folder / "data");
  const Warnings warnings;
  const Trainer trainer(job_in(folder, R"(
device: cpu
data: {path: data, features: [x]}
task: link_prediction
model: {layers: [{type: sage, width: 8}]}
sampler: {type: neighbor})"));
  EXPECT_THAT(warnings.text(), Mentions("few edges or none", "batch.size"));
}

}  // namespace
}  // namespace graphfit::test
