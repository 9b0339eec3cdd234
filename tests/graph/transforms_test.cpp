#include "support/checks.h"
#include "support/graphs.h"

namespace graphfit::test {
namespace {

using EdgePairs = std::vector<std::pair<int64_t, int64_t>>;

EdgePairs pairs_of(const Graph& graph) {
  EdgePairs pairs;
  for (int64_t edge = 0; edge < graph.num_edges(); ++edge)
    pairs.emplace_back(graph.incoming().indices[edge].item<int64_t>(), graph.edge_targets()[edge].item<int64_t>());
  return pairs;
}

Tensor features_of(const Graph& graph) { return graph.attribute(Level::node, attribute::numeric); }

Graph numbered(const Graph& graph) {
  return graph.with_attributes({.node = {{"number", at::arange(graph.num_nodes())}}});
}

TEST(Transforms, AddAndRemoveLoops) {
  const Graph graph =
      graph_of(3, {{0, 0}, {0, 1}},
               {.edge = {{attribute::weight, at::tensor({5.0F, 6.0F})}, {attribute::type, at::tensor({1, 0})}}});
  const Graph looped = with_loops(graph);
  EXPECT_EQ(pairs_of(looped), (EdgePairs{{0, 0}, {0, 1}, {1, 1}, {2, 2}}));
  EXPECT_THAT(values_of(looped.attribute(Level::edge, attribute::weight)), ElementsAre(5, 6, 1, 1));
  EXPECT_THAT(values_of(looped.attribute(Level::edge, attribute::type)), ElementsAre(1, 0, -1, -1));
  EXPECT_THAT(values_of(without_loops(looped).attribute(Level::edge, attribute::weight)), ElementsAre(6));
}

TEST(Transforms, DeduplicateKeepsTheFirstEdgeOfEachType) {
  const Graph graph = graph_of(2, {{0, 1}, {0, 1}, {0, 1}, {1, 0}},
                               {.edge = {{"row", at::arange(4)}, {attribute::type, at::tensor({0, 1, 0, 0})}}});
  EXPECT_THAT(values_of(without_duplicates(graph).attribute(Level::edge, "row")), ElementsAre(3, 0, 1));
}

TEST(Transforms, DegreesAreALogarithmOrOneHot) {
  const Graph graph = graph_of(3, {{0, 1}, {0, 2}, {1, 2}, {2, 2}});
  EXPECT_LT(
      relative_error(features_of(DegreeFeatures({}).apply(graph, {})).flatten(), at::tensor({1.0, 2.0, 4.0}).log()),
      1e-6);
  EXPECT_TRUE(features_of(DegreeFeatures({.one_hot = 2}).apply(graph, {})).equal(at::eye(3)));
}

TEST(Transforms, RandomWalksMatchPowersOfTheDenseMatrix) {
  for (uint64_t seed = 0; seed < 5; ++seed) {
    const Graph graph = random_graph(200, 500, seed);
    const Tensor leaving = dense_adjacency(graph).t();
    const Tensor walk = leaving / leaving.sum(1, true).clamp_min(1);
    std::vector<Tensor> returns;
    for (int64_t steps = 1; steps <= 7; ++steps) returns.push_back(at::matrix_power(walk, steps).diag());
    EXPECT_LT(relative_error(features_of(RandomWalkFeatures({.steps = 7}).apply(graph, {})), at::stack(returns, 1)),
              1e-6);
  }
}

TEST(Transforms, CoreNumbersMatchPeelingTheDenseMatrix) {
  for (uint64_t seed = 0; seed < 5; ++seed) {
    const Graph graph = random_graph(40, 40 + 30 * static_cast<int64_t>(seed), seed);
    const Tensor adjacency = dense_adjacency(graph);
    const Tensor simple = (adjacency + adjacency.t()).gt(0).to(at::kDouble).fill_diagonal_(0);
    const Tensor cores = at::zeros({40}, at::kDouble);
    for (int k = 1; k < 12; ++k) {
      Tensor alive = at::ones({40}, at::kDouble);
      for (int round = 0; round < 40; ++round) alive = alive * simple.mv(alive).ge(k);
      cores.add_(alive);
    }
    EXPECT_LT(relative_error(features_of(with_core_numbers(graph)).flatten(), cores.log1p()), 1e-6);
  }
}

TEST(Transforms, TheLargestComponentIsFoundInEachGraphWhicheverWayEdgesPoint) {
  const Graph graph =
      Graph::from_edges(at::tensor({0, 2, 4, 6}), at::tensor({1, 3, 3, 7}), 8, {}, at::tensor({0, 5, 5, 8}));
  const Graph kept = largest_component(numbered(graph));
  EXPECT_THAT(values_of(kept.attribute(Level::node, "number")), ElementsAre(2, 3, 4, 6, 7));
  EXPECT_THAT(values_of(kept.graph_offsets()), ElementsAre(0, 3, 3, 5));
  EXPECT_EQ(pairs_of(kept), (EdgePairs{{0, 1}, {2, 1}, {3, 4}}));
}

TEST(Transforms, ReverseCuthillMckeeRecoversAShuffledPathAndKeepsGraphsApart) {
  const Tensor order = at::randperm(50);
  const Graph path = Graph::from_edges(order.slice(0, 0, -1), order.slice(0, 1), 50);
  for (const auto& [source, target] : pairs_of(reverse_cuthill_mckee(path))) EXPECT_EQ(std::abs(source - target), 1);

  const Graph collection = numbered(collection_of({{20, 15}, {0, 0}, {1, 0}, {30, 60}}).graph);
  const Graph ordered = reverse_cuthill_mckee(collection);
  const Tensor before = ordered.attribute(Level::node, "number");
  EXPECT_TRUE(ordered.graph_offsets().equal(collection.graph_offsets()));
  EXPECT_TRUE(
      dense_adjacency(ordered).equal(dense_adjacency(collection).index_select(0, before).index_select(1, before)));
}

TEST(Transforms, EachTakesAGraphWithNoNodes) {
  const Graph empty = Graph().with_attributes({.node = {{attribute::numeric, at::empty({0, 2})}}});
  for (const Recipe<Transform>& transform : builtins().all<Transform>()) {
    const auto made = transform.make();
    EXPECT_EQ(made->apply(empty, made->fit(empty)).num_nodes(), 0) << transform.name();
  }
}

}  // namespace
}  // namespace graphfit::test
