#include "graph/collation.h"
#include "support/checks.h"
#include "support/graphs.h"

namespace graphfit::test {
namespace {

TEST(Graph, StoresEdgesByTargetThenSourceWithTheirAttributes) {
  const Graph graph = graph_of(3, {{2, 1}, {1, 0}, {0, 1}, {2, 1}}, {.edge = {{"id", at::arange(4)}}});
  EXPECT_THAT(values_of(graph.incoming().offsets), ElementsAre(0, 1, 4, 4));
  EXPECT_THAT(values_of(graph.incoming().indices), ElementsAre(1, 0, 2, 2));
  EXPECT_THAT(values_of(graph.edge_targets()), ElementsAre(0, 1, 1, 1));
  EXPECT_THAT(values_of(graph.attribute(Level::edge, "id")), ElementsAre(1, 2, 0, 3));
  EXPECT_EQ(graph.incoming().indices.scalar_type(), at::kInt);
}

TEST(Graph, TransposeListsEachEdgeOnceUnderItsSource) {
  for (uint64_t seed = 0; seed < 20; ++seed) {
    const Graph graph = random_graph(1 + static_cast<int64_t>(seed), 40, seed);
    const Tensor edges = graph.outgoing_edges();
    EXPECT_TRUE(std::get<0>(edges.sort()).equal(at::arange(40, at::kInt)));
    EXPECT_TRUE(graph.edge_targets().index_select(0, edges).equal(graph.outgoing().indices));
    EXPECT_TRUE(graph.incoming().indices.index_select(0, edges).equal(
        at::repeat_interleave(at::diff(graph.outgoing().offsets))));
  }
}

TEST(Graph, AnUndirectedGraphSharesItsTranspose) {
  const Graph graph = graph_of(3, {{0, 1}, {1, 0}, {2, 2}});
  EXPECT_TRUE(graph.outgoing().indices.is_same(graph.incoming().indices));
}

TEST(Graph, RefusesAnEdgeThatLeavesItsGraph) {
  EXPECT_THAT(error_of([] { Graph::from_edges(at::tensor({0}), at::tensor({2}), 5, {}, at::tensor({0, 2, 5})); }),
              Mentions("edge 0 (0 > 2)", "leaves graph 0"));
  EXPECT_THAT(error_of([] { Graph::from_csr({at::tensor({0, 0, 1}), at::tensor({0})}, 2, {}, at::tensor({0, 1, 2})); }),
              Mentions("edge 0", "graph 1"));
}

TEST(Graph, RefusesBadIndicesAndAttributes) {
  EXPECT_THAT(error_of([] { graph_of(2, {{0, 1}, {0, 2}}); }), Mentions("edge 1", "2 nodes"));
  EXPECT_THAT(error_of([] { graph_of(2, {{-1, 1}}); }), HasSubstr("does not exist"));
  EXPECT_THAT(error_of([] { Graph::from_edges(at::ones({1}), at::ones({1}), 2); }), HasSubstr("int32 or int64"));
  EXPECT_THAT(error_of([] { Graph::from_csr({at::tensor({0, 2, 1}), at::tensor({0})}, 2); }), HasSubstr("offsets"));
  EXPECT_THAT(error_of([] { Graph::from_csr({at::tensor({0, 1}), at::tensor({5})}, 2); }), HasSubstr("below 2"));
  EXPECT_THAT(error_of([] { graph_of(2, {}, {.node = {{"x", at::ones({3})}}}); }), Mentions("\"x\"", "2 nodes"));
}

TEST(Graph, ComputesACachedTensorOnceForAllCopies) {
  const Graph graph = graph_of(2, {});
  int calls = 0;
  const auto compute = [&](const Graph&) { return at::full({1}, ++calls); };
  graph.cached("calls", compute);
  Graph(graph).cached("calls", compute);
  EXPECT_EQ(calls, 1);
  graph.with_attributes({}).cached("calls", compute);
  EXPECT_EQ(calls, 2);
}

TEST(Collation, GivesTheBlockDiagonalOfItsMembers) {
  const Graph all = collection_of({{3, 5}, {0, 0}, {6, 14}, {1, 0}}).graph;
  const Tensor adjacency = dense_adjacency(all, all.attribute(Level::edge, "weight").flatten());
  const auto block = [&](int64_t first, int64_t count) {
    return adjacency.narrow(0, first, count).narrow(1, first, count);
  };
  const Tensor expected = at::block_diag({block(3, 6), block(9, 1), block(0, 3), block(3, 6)});
  for (const Graph& source : {all, with_64_bit_indices(all)}) {
    const Graph pack = Collation(source, {2, 1, 3, 0, 2}, {0, 1, 2, 3, 4}).finish();
    EXPECT_THAT(values_of(pack.graph_offsets()), ElementsAre(0, 6, 6, 7, 10, 16));
    EXPECT_TRUE(dense_adjacency(pack, pack.attribute(Level::edge, "weight").flatten()).equal(expected));
    EXPECT_TRUE(dense_adjacency(Graph::from_csr(pack.outgoing(), 16)).equal(dense_adjacency(pack).t()));
    EXPECT_TRUE(pack.attribute(Level::node, "position")
                    .narrow(0, 7, 3)
                    .equal(all.attribute(Level::node, "position").narrow(0, 0, 3)));
    EXPECT_THAT(values_of(pack.attribute(Level::graph, "label")), ElementsAre(0, 1, 1, 0, 0));
  }
}

TEST(Collation, KeysFollowThePositionInTheStepAndNotThePack) {
  const Graph all = collection_of({{3, 2}, {4, 5}}).graph;
  const Graph together = Collation(all, {0, 1, 1}, {0, 1, 2}).finish();
  const Graph alone = Collation(all, {1}, {2}).finish();
  EXPECT_TRUE(alone.keys(Level::node).equal(together.keys(Level::node).narrow(0, 7, 4)));
  EXPECT_TRUE(alone.keys(Level::edge).equal(together.keys(Level::edge).narrow(0, 7, 5)));
  EXPECT_EQ(std::get<0>(at::_unique(together.keys(Level::node))).numel(), 11);
  EXPECT_THAT(values_of(graph_of(3, {}).keys(Level::node)), ElementsAre(0, 1, 2));
}

TEST(Transforms, UndirectedAddsOnlyTheMissingReverses) {
  const Graph graph = make_undirected(
      graph_of(3, {{0, 1}, {1, 0}, {1, 2}, {2, 2}}, {.edge = {{"weight", at::tensor({1.0, 2.0, 3.0, 4.0})}}}));
  EXPECT_THAT(values_of(dense_adjacency(graph, graph.attribute(Level::edge, "weight"))),
              ElementsAre(0, 2, 0, 1, 0, 3, 0, 3, 4));
}

TEST(Transforms, NormalizeRowsLeavesZeroRowsAlone) {
  const Graph graph = graph_of(2, {}, {.node = {{"x", at::tensor({1.0, -3.0, 0.0, 0.0}).view({2, 2})}}});
  EXPECT_THAT(values_of(normalize_rows(graph).attribute(Level::node, "x")), ElementsAre(0.25, -0.75, 0, 0));
}

}  // namespace
}  // namespace graphfit::test
