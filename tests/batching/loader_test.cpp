#include "batching/planned_step.h"
#include "support/checks.h"
#include "support/graphs.h"

namespace graphfit::test {
namespace {

using Sizes = std::vector<std::pair<int64_t, int64_t>>;
using Packs = std::vector<std::vector<int64_t>>;

Loader loader_of(const Sizes& sizes, const BatchOptions& options) {
  return {all_for_training(collection_of(sizes)).train, nullptr, options};
}

Packs packs_of(const Epoch& epoch) {
  Packs packs;
  for (const Step& step : epoch) {
    for (int64_t i = 0; i < step.num_packs(); ++i) {
      packs.emplace_back();
      for (const Draw& draw : step.draws(i)) packs.back().push_back(draw.example);
    }
  }
  return packs;
}

/// The step's examples, each at its position.
std::map<int64_t, int64_t> by_position(const Step& step) {
  std::map<int64_t, int64_t> examples;
  for (int64_t i = 0; i < step.num_packs(); ++i) {
    for (const Draw& draw : step.draws(i)) EXPECT_TRUE(examples.emplace(draw.position, draw.example).second);
  }
  return examples;
}

TEST(Packing, AnOversizedGraphIsRefusedBeforeStepOne) {
  EXPECT_EQ(error_of<DoesNotFit>([] { loader_of({{4, 0}, {20, 0}, {4, 0}}, {.max_nodes = 10}); }),
            "graph 1 (20 nodes, 0 edges) exceeds batch.max_nodes (10).\nRaise batch.max_nodes to 20, or set "
            "batch.oversize to skip or stream.");
}

TEST(Packing, SkipKeepsTheOtherGraphsAndCountsTheSkip) {
  const Epoch epoch = loader_of({{4, 0}, {20, 0}, {4, 0}}, {.max_nodes = 10, .oversize = Oversize::skip}).epoch(1);
  EXPECT_EQ(packs_of(epoch), (Packs{{0, 2}}));
  EXPECT_EQ(epoch.skipped(), 1);
}

TEST(Packing, SkipNeverLeavesAnEmptyPack) {
  for (const BatchSize size : {BatchSize(2), BatchSize::all(), BatchSize::fill()}) {
    const Epoch epoch =
        loader_of({{4, 0}, {4, 0}, {20, 0}}, {.size = size, .max_nodes = 10, .oversize = Oversize::skip}).epoch(1);
    EXPECT_EQ(epoch.size(), 1);
    EXPECT_EQ(packs_of(epoch), (Packs{{0, 1}}));
  }
  EXPECT_THAT(error_of<DoesNotFit>([] { loader_of({{20, 0}}, {.max_nodes = 10, .oversize = Oversize::skip}); }),
              HasSubstr("leave nothing"));
}

TEST(Packing, TheLengthIsKnownBeforeIterating) {
  const Epoch epoch = loader_of(Sizes(4, {3, 0}), {.size = BatchSize::fill(), .max_nodes = 10}).epoch(1);
  EXPECT_EQ(epoch.size(), 2);
  EXPECT_EQ(packs_of(epoch), (Packs{{0, 1, 2}, {3}}));
}

TEST(Packing, BothCapsHoldTogether) {
  const Sizes sizes{{1000, 0}, {1000, 0}, {5, 50}};
  EXPECT_THAT(error_of<DoesNotFit>([&] { loader_of(sizes, {.max_nodes = 1000, .max_edges = 10}); }),
              Mentions("graph 2", "batch.max_edges (10)"));
  EXPECT_EQ(packs_of(loader_of(sizes, {.max_nodes = 1000, .max_edges = 10, .oversize = Oversize::skip}).epoch(1)),
            (Packs{{0}, {1}}));
}

TEST(Packing, SmallGraphsFillTheGapsBesideLargeOnes) {
  EXPECT_EQ(packs_of(loader_of({{4, 0}, {4, 0}, {4, 0}, {6, 0}, {6, 0}, {6, 0}}, {.max_nodes = 10}).epoch(1)),
            (Packs{{0, 3}, {1, 4}, {2, 5}}));
}

TEST(Packing, RandomCapsHoldAndLeaveEveryStepItsDraws) {
  for (uint64_t seed = 0; seed < 30; ++seed) {
    RandomStream random{RandomKey(seed)};
    Sizes sizes(1 + random.below(40));
    for (auto& size : sizes) size = {1 + random.below(30), random.below(60)};
    const auto examples = all_for_training(collection_of(sizes)).train;
    const auto sampler = std::make_shared<WeightedSampler>(std::vector<double>(sizes.size(), 1), true, 70);
    const BatchOptions caps{.size = 1 + random.below(20),
                            .max_nodes = 30 + random.below(60),
                            .max_edges = 60 + random.below(120),
                            .prefetch = seed % 2 == 0};
    const Epoch capped = Loader(examples, sampler, caps, seed).epoch(3);
    const Epoch uncapped = Loader(examples, sampler, {.size = caps.size}, seed).epoch(3);
    ASSERT_EQ(capped.size(), uncapped.size());
    for (int64_t s = 0; s < capped.size(); ++s) {
      EXPECT_EQ(by_position(capped[s]), by_position(uncapped[s]));
      EXPECT_EQ(capped[s].number(), uncapped[s].number());
      for (int64_t i = 0; i < capped[s].num_packs(); ++i) {
        const Graph graph = capped[s].pack(i).graph;
        EXPECT_LE(graph.num_nodes(), caps.max_nodes);
        EXPECT_LE(graph.num_edges(), caps.max_edges);
        EXPECT_EQ(graph.num_nodes(), capped[s].pack_size(i).nodes);
        EXPECT_EQ(graph.num_edges(), capped[s].pack_size(i).edges);
      }
    }
  }
}

TEST(Packing, AnEpochDependsOnItsSeedAndIndexAlone) {
  const auto examples = all_for_training(collection_of(Sizes(20, {2, 1}))).train;
  const auto plan = [&](uint64_t seed, int64_t epoch) {
    return packs_of(Loader(examples, std::make_shared<ShuffleSampler>(20), {}, seed).epoch(epoch));
  };
  EXPECT_EQ(plan(1, 5), plan(1, 5));
  EXPECT_NE(plan(1, 5), plan(1, 6));
  EXPECT_NE(plan(1, 5), plan(2, 5));
}

TEST(Packing, PrefetchServesPacksInAnyOrder) {
  const Epoch epoch = loader_of({{1, 0}, {2, 0}, {3, 0}}, {.size = 1}).epoch(1);
  for (const int64_t step : {0, 2, 0, 1, 1, 2}) EXPECT_EQ(epoch[step].pack(0).graph.num_nodes(), step + 1);
}

TEST(Packing, ALoneGraphIsOneStepByDefaultAndCannotBeSkipped) {
  DatasetBuilder builder;
  builder.add_categorical(Level::node, "label", at::arange(50) % 2);
  const auto nodes =
      all_for_training(std::move(builder).build(at::tensor({0}), at::tensor({1}), 50), Task::node_classification).train;
  EXPECT_EQ(Loader(nodes, nullptr, {}).epoch(1).size(), 1);
  EXPECT_EQ(Loader(nodes, nullptr, {.size = 20}).epoch(1).size(), 3);
  EXPECT_FALSE(PlannedStep(Loader(nodes, nullptr, {.max_nodes = 50}).epoch(1)[0]).streams(0));
  EXPECT_TRUE(
      PlannedStep(Loader(nodes, nullptr, {.max_nodes = 10, .oversize = Oversize::skip}).epoch(1)[0]).streams(0));
}

}  // namespace
}  // namespace graphfit::test
