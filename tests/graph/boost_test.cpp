#include "graphfit/graph/boost_graph.h"
#include "graphfit/graph/from_boost.h"
// The adaptor comes first, since some algorithms look up its functions where they are defined.
#include <boost/graph/adjacency_list.hpp>
#include <boost/graph/dijkstra_shortest_paths.hpp>
#include <boost/graph/graph_concepts.hpp>
#include <boost/graph/grid_graph.hpp>
#include <boost/graph/topological_sort.hpp>

#include "support/checks.h"
#include "support/graphs.h"

namespace graphfit::test {
namespace {

TEST(BoostGraph, AGraphModelsTheConceptsWithEitherIndexWidth) {
  BOOST_CONCEPT_ASSERT((boost::BidirectionalGraphConcept<Graph>));
  BOOST_CONCEPT_ASSERT((boost::VertexAndEdgeListGraphConcept<Graph>));
  BOOST_CONCEPT_ASSERT((boost::AdjacencyGraphConcept<Graph>));
  BOOST_CONCEPT_ASSERT((boost::ReadablePropertyGraphConcept<Graph, BoostEdge, boost::edge_index_t>));
  for (const Graph& graph : {random_graph(20, 60, 0), with_64_bit_indices(random_graph(20, 60, 0))}) {
    const std::set<BoostEdge> all(edges(graph).first, edges(graph).second);
    std::set<BoostEdge> leaving;
    std::set<BoostEdge> entering;
    for (const int64_t node : boost::make_iterator_range(vertices(graph))) {
      leaving.insert(out_edges(node, graph).first, out_edges(node, graph).second);
      entering.insert(in_edges(node, graph).first, in_edges(node, graph).second);
      EXPECT_EQ(out_degree(node, graph), dense_adjacency(graph).select(1, node).sum().item<int64_t>());
    }
    EXPECT_EQ(all.size(), 60U);
    EXPECT_EQ(leaving, all);
    EXPECT_EQ(entering, all);
  }
}

TEST(BoostGraph, ItsAlgorithmsReadAttributesInPlace) {
  const Graph graph = graph_of(4, {{0, 3}, {0, 2}, {2, 1}, {1, 3}},
                               {.edge = {{attribute::weight, at::tensor({9.0F, 1.0F, 2.0F, 3.0F})}}});
  const auto weights = edge_map<float>(graph, attribute::weight);
  EXPECT_EQ(&weights[*edges(graph).first], graph.attribute(Level::edge, attribute::weight).const_data_ptr());
  std::vector<float> distances(4);
  boost::dijkstra_shortest_paths(graph, 0, boost::weight_map(weights).distance_map(distances.data()));
  EXPECT_THAT(distances, ElementsAre(0, 3, 1, 6));

  std::vector<int64_t> order;
  boost::topological_sort(graph, std::back_inserter(order));
  EXPECT_THAT(order, ElementsAre(3, 1, 2, 0));
  EXPECT_THAT(error_of([&] { edge_map<double>(graph, attribute::weight); }), Mentions("\"weight\"", "Double"));
}

TEST(BoostGraph, AnUndirectedListWithNoIndexBecomesAGraphWithItsProperties) {
  struct City {
    std::array<float, 2> position;
    int region;
  };
  struct Road {
    double length;
  };
  boost::adjacency_list<boost::listS, boost::listS, boost::undirectedS, City, Road> map;
  const auto a = add_vertex(City{{1, 2}, 7}, map);
  const auto b = add_vertex(City{{3, 4}, 8}, map);
  add_edge(b, a, Road{0.5}, map);
  add_edge(b, b, Road{2.5}, map);

  const Graph graph = from_boost(map, {.node = {{"position", vertex_values(map, get(&City::position, map))},
                                                {"region", vertex_values(map, get(&City::region, map))}},
                                       .edge = {{"length", edge_values(map, get(&Road::length, map))}}});
  EXPECT_THAT(values_of(graph.attribute(Level::node, "position")), ElementsAre(1, 2, 3, 4));
  EXPECT_THAT(values_of(graph.attribute(Level::node, "region")), ElementsAre(7, 8));
  EXPECT_THAT(values_of(dense_adjacency(graph, graph.attribute(Level::edge, "length"))), ElementsAre(0, 0.5, 0.5, 2.5));
}

TEST(BoostGraph, SoDoAnImplicitGridAndAGraphItself) {
  EXPECT_EQ(from_boost(boost::grid_graph<2>(boost::array<size_t, 2>{3, 4})).num_edges(), 2 * (2 * 4 + 3 * 3));
  const Graph graph = random_graph(9, 30, 1);
  EXPECT_TRUE(dense_adjacency(from_boost(graph)).equal(dense_adjacency(graph)));
}

}  // namespace
}  // namespace graphfit::test
