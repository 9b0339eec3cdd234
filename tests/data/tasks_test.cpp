// Targets of each kind on each level, and how they follow their rows.

#include <set>

#include "support/checks.h"
#include "support/files.h"
#include "support/graphs.h"
#include "tasks/links/non_edges.h"

namespace graphfit::test {
namespace {

using Pairs = std::multiset<std::pair<int64_t, int64_t>>;

Dataset folder_of(const Files& files) { return read_dataset(Scratch(files).path()); }

Pack whole_pack(const std::shared_ptr<const Examples>& examples, int64_t epoch = 0) {
  return Loader(examples, nullptr, {.size = BatchSize::all()}).epoch(epoch)[0].pack(0);
}

/// The unordered ends of the edges; with `is_chosen`, only of some.
Pairs unordered_pairs(const Graph& graph, const Tensor& is_chosen = {}) {
  Pairs pairs;
  const auto sources = to_vector<int64_t>(graph.incoming().indices);
  const auto targets = to_vector<int64_t>(graph.edge_targets());
  for (int64_t i = 0; i < graph.num_edges(); ++i) {
    if (!is_chosen.defined() || is_chosen[i].item<bool>()) pairs.insert(std::minmax(sources[i], targets[i]));
  }
  return pairs;
}

Pairs pairs_labelled(const Pack& pack, int label) {
  return unordered_pairs(*pack.wanted.pairs, pack.targets.eq(label));
}

bool are_disjoint(const Pairs& a, const Pairs& b) {
  return std::ranges::none_of(a, [&](const auto& pair) { return b.contains(pair); });
}

Dataset dataset_of(const Graph& graph) {
  return DatasetBuilder().build(graph.incoming().indices, graph.edge_targets(), graph.num_nodes());
}

TEST(Tasks, MultiLabelTargetsReadWordsAndKeepWhatIsMissing) {
  const Dataset dataset = folder_of({{"nodes.csv", "id,x,toxic,active\na,1,1,yes\nb,2,,No\nc,3,,\nd,4,0,TRUE\n"}});
  const PreparedData data =
      prepare(dataset, {.split = SplitOptions{1, 0, 0}, .target = {"active", "toxic"}}, Task::node_multilabel);
  EXPECT_EQ(data.shape.outputs, 2);
  EXPECT_EQ(data.shape.node.width(), 1) << "no target may be a feature";
  EXPECT_THAT(values_of(whole_pack(data.train).targets.nan_to_num(-1)), ElementsAre(1, 1, 0, -1, 1, 0));
  EXPECT_THAT(error_of([&] { prepare(dataset, {.target = {"x"}}, Task::node_multilabel); }),
              Mentions("is 2 at node b", "0 or 1"));
  EXPECT_THAT(error_of([&] { prepare(dataset, {.target = {"active", "toxic"}}, Task::node_classification); }),
              HasSubstr("node_multilabel"));
}

TEST(Tasks, RegressionAndScalingAreFittedOnTheTrainingSplitAndSaved) {
  const Dataset dataset = folder_of({{"nodes.csv", "id,x,label,split\na,1,10,train\nb,3,30,train\nc,9,1000,test\n"}});
  const DataOptions options{.transforms = {recipe<ScaleFeatures>("scale")}};
  const PreparedData data = prepare(dataset, options, Task::node_regression);
  EXPECT_THAT(data.shape.output_means, ElementsAre(20));
  EXPECT_THAT(data.shape.output_deviations, ElementsAre(10));
  EXPECT_THAT(values_of(data.graph.attribute(Level::node, attribute::numeric)), ElementsAre(-1, 1, 7));
  EXPECT_EQ(data.graph.attributes().node.size(), 1U);

  const Scratch folder;
  data.schema.save(folder / "schema.json");
  const PreparedData other = prepare(folder_of({{"nodes.csv", "id,x,label,split\nq,4,0,train\n"}}), options,
                                     Schema::load(folder / "schema.json"));
  EXPECT_THAT(values_of(other.graph.attribute(Level::node, attribute::numeric)), ElementsAre(2));

  const PreparedData unit =
      prepare(dataset, {.transforms = {recipe<ScaleFeatures>("scale", {Scaling::min_max})}}, Task::node_regression);
  EXPECT_THAT(values_of(unit.graph.attribute(Level::node, attribute::numeric)), ElementsAre(0, 1, 4));
}

// Each label is a function of the features at its row, so a label that lost its row would show.
TEST(Tasks, LabelsFollowTheirRowsThroughTransformsAndPacks) {
  for (const bool is_collection : {false, true}) {
    const Graph structure = is_collection ? collection_of({{20, 25}, {1, 0}, {30, 50}}).graph : random_graph(50, 70, 3);
    const Tensor x = at::rand({structure.num_nodes()});
    const Tensor e = at::rand({structure.num_edges()});
    DatasetBuilder builder;
    builder.add_numeric(Level::node, "x", x);
    builder.add_numeric(Level::edge, "e", e);
    builder.add_numeric(Level::node, "label", x);
    builder.add_numeric(
        Level::edge, "label",
        e + x.index_select(0, structure.incoming().indices) + x.index_select(0, structure.edge_targets()));
    const Dataset dataset =
        std::move(builder).build(structure.incoming().indices, structure.edge_targets(), structure.num_nodes(),
                                 is_collection ? structure.graph_offsets() : Tensor());
    DataOptions options{.split = SplitOptions{1, 0, 0}, .undirected = true};
    for (const char* name : {"add_loops", "largest_component", "reverse_cuthill_mckee", "deduplicate"})
      options.transforms.push_back(builtins().find<Transform>(name));
    const auto numbers = [](const Graph& graph, Level level) { return graph.attribute(level, attribute::numeric); };

    const PreparedData of_nodes = prepare(dataset, options, Task::node_regression);
    ASSERT_LT(of_nodes.graph.num_nodes(), structure.num_nodes());
    EXPECT_TRUE(numbers(of_nodes.graph, Level::node).flatten().equal(x.index_select(0, of_nodes.node_rows)));
    const Pack nodes = whole_pack(of_nodes.train);
    EXPECT_TRUE(nodes.targets.equal(numbers(nodes.graph, Level::node).index_select(0, nodes.wanted.rows)));

    const Pack edges = whole_pack(prepare(dataset, options, Task::edge_regression).train);
    const Graph& pairs = *edges.wanted.pairs;
    const Tensor moved = numbers(edges.graph, Level::node);
    EXPECT_LT(pairs.num_edges(), edges.graph.num_edges()) << "a new loop has no label";
    EXPECT_LT(relative_error(edges.targets,
                             numbers(pairs, Level::edge) + gather_source(pairs, moved) + gather_target(pairs, moved)),
              1e-6);
  }
}

TEST(Tasks, ARandomSplitOfEdgesKeepsBothDirectionsInOnePart) {
  const Graph graph = make_undirected(random_graph(40, 100, 0));
  DatasetBuilder builder;
  builder.add_categorical(Level::edge, "label", at::randint(2, {graph.num_edges()}));
  const PreparedData data = prepare(std::move(builder).build(graph.incoming().indices, graph.edge_targets(), 40), {},
                                    Task::edge_classification);
  EXPECT_EQ(data.train->count() + data.val->count() + data.test->count(), graph.num_edges());
  const Pairs training = unordered_pairs(*whole_pack(data.train).wanted.pairs);
  for (const auto& part : {data.val, data.test})
    EXPECT_TRUE(are_disjoint(training, unordered_pairs(*whole_pack(part).wanted.pairs)));
}

TEST(Links, NoHeldOutLinkLeaksInEitherDirectionAndNegativesAreNoLinks) {
  for (uint64_t seed = 0; seed < 6; ++seed) {
    const Graph stored = seed % 2 == 0 ? random_graph(30, 150, seed) : make_undirected(random_graph(30, 100, seed));
    const Pairs all = unordered_pairs(stored);
    const PreparedData data = prepare(
        dataset_of(stored), {.undirected = true, .negatives = 2, .transforms = {recipe<DegreeFeatures>("degree")}},
        Task::link_prediction, seed);
    const Pairs seen = unordered_pairs(data.graph);
    EXPECT_TRUE(data.graph.attribute(Level::node, attribute::numeric)
                    .flatten()
                    .equal(at::diff(data.graph.incoming().offsets).log1p()));

    const Pack training = whole_pack(data.train);
    Pairs drawn = pairs_labelled(training, 1);
    EXPECT_TRUE(std::ranges::includes(seen, drawn));
    EXPECT_EQ(pairs_labelled(training, 0).size(), 2 * drawn.size());
    EXPECT_TRUE(are_disjoint(pairs_labelled(training, 0), seen));
    EXPECT_EQ(pairs_labelled(training, 0), pairs_labelled(whole_pack(data.train), 0));
    EXPECT_NE(pairs_labelled(training, 0), pairs_labelled(whole_pack(data.train, 1), 0));

    for (const auto& part : {data.val, data.test}) {
      const Pack pack = whole_pack(part);
      EXPECT_TRUE(are_disjoint(pairs_labelled(pack, 1), seen));
      EXPECT_TRUE(std::ranges::includes(all, pairs_labelled(pack, 1)));
      EXPECT_TRUE(are_disjoint(pairs_labelled(pack, 0), all));
      EXPECT_EQ(pairs_labelled(pack, 0).size(), 2 * pairs_labelled(pack, 1).size());
      drawn.merge(unordered_pairs(*pack.wanted.pairs));
    }
    EXPECT_EQ(std::ranges::adjacent_find(drawn), drawn.end()) << "no pair may come twice";
  }
}

TEST(Links, AFiveCycleGivesFourDistinctNegatives) {
  const Graph cycle = make_undirected(graph_of(5, {{0, 1}, {1, 2}, {2, 3}, {3, 4}, {4, 0}}));
  for (uint64_t seed = 0; seed < 10; ++seed) {
    const PreparedData data =
        prepare(dataset_of(cycle), {.split = SplitOptions{0.2, 0.4, 0.4}}, Task::link_prediction, seed);
    Pairs negatives = pairs_labelled(whole_pack(data.val), 0);
    ASSERT_EQ(negatives.size(), 2U);
    negatives.merge(pairs_labelled(whole_pack(data.test), 0));
    EXPECT_EQ(std::set(negatives.begin(), negatives.end()).size(), 4U);
    EXPECT_TRUE(are_disjoint(negatives, unordered_pairs(cycle)));
    for (const auto& [low, high] : negatives) EXPECT_NE(low, high);
  }
}

TEST(Links, ASplitColumnThatDisagreesOnALinkHoldsItOut) {
  const Dataset dataset = folder_of({{"nodes.csv", "id,label\na,0\nb,1\nc,0\nd,1\n"},
                                     {"edges.csv", "source,target,split\na,b,train\nb,a,test\nb,c,train\nc,d,\n"}});
  const PreparedData data = prepare(dataset, {}, Task::link_prediction);
  EXPECT_EQ(unordered_pairs(data.graph), (Pairs{{1, 2}, {2, 3}}));
  EXPECT_EQ(data.train->name(0), "edge b > c");
  EXPECT_EQ(pairs_labelled(whole_pack(data.test), 1), (Pairs{{0, 1}}));
  EXPECT_EQ(data.shape.node.width(), 0);
}

TEST(Links, ARowLabelledZeroIsNoLinkAndNoEdge) {
  const Warnings warnings;
  const PreparedData data = prepare(
      folder_of({{"nodes.csv", "id\na\nb\nc\nd\n"}, {"edges.csv", "source,target,label\na,b,1\nb,c,0\nc,d,1\n"}}),
      {.split = SplitOptions{1, 0, 0}}, Task::link_prediction);
  EXPECT_EQ(unordered_pairs(data.graph), (Pairs{{0, 1}, {2, 3}}));
  EXPECT_EQ(data.train->count(), 2);
  EXPECT_THAT(warnings.text(), HasSubstr("1 edge with a label of 0"));
}

TEST(Tasks, EdgesFollowASplitOnTheNodesOfTheirGraphAndWarnOfOneThatPartsAPair) {
  const PreparedData data = prepare(folder_of({{"nodes.csv", "graph,id,split\ng,a,test\nh,a,train\n"},
                                               {"edges.csv", "graph,source,target,label\ng,a,a,x\nh,a,a,y\n"}}),
                                    {}, Task::edge_classification);
  EXPECT_EQ(data.test->name(0), "graph g");
  const Warnings warnings;
  prepare(
      folder_of({{"nodes.csv", "id\na\nb\n"}, {"edges.csv", "source,target,label,split\na,b,x,train\nb,a,x,test\n"}}),
      {}, Task::edge_classification);
  EXPECT_THAT(warnings.text(), Mentions("1 edge", "give labels away"));
}

TEST(Links, AreRefusedWhereThereIsNothingToPredict) {
  EXPECT_THAT(error_of([] { prepare(dataset_of(graph_of(3, {{0, 1}, {1, 2}, {0, 2}})), {}, Task::link_prediction); }),
              HasSubstr("no edge"));
}

TEST(Links, RanksNameEachNonEdgeOnceAlsoAmongBillionsOfNodes) {
  const NonEdges small(4, at::tensor({0L, 1L, 3L, 1L, 2L, 3L}).view({3, 2}));
  ASSERT_EQ(small.count(), 3);
  EXPECT_EQ((Pairs{small[0], small[1], small[2]}), (Pairs{{0, 2}, {1, 2}, {0, 3}}));
  const NonEdges large(3'000'000'000, at::empty({0, 2}, at::kLong));
  EXPECT_EQ(large[large.count() - 1], NonEdges::Pair(2'999'999'998, 2'999'999'999));
}

}  // namespace
}  // namespace graphfit::test
