// The transforms that are Boost.Graph's algorithms.

#include "graphfit/graph/boost_graph.h"
// The adaptor comes first, since some algorithms look up its functions where they are defined.
#include <boost/graph/core_numbers.hpp>
#include <boost/graph/cuthill_mckee_ordering.hpp>
#include <boost/graph/strong_components.hpp>
#include <deque>

#include "core/tensors.h"
#include "graph/storage.h"
#include "graphfit/graph/transforms.h"

namespace graphfit {
namespace {

Graph simple_undirected(const Graph& graph) {
  return make_undirected(without_duplicates(without_loops(graph.with_attributes({}))));
}

template <class T>
auto by_node(std::vector<T>& values) {
  return boost::make_iterator_property_map(values.data(), detail::VertexIndexMap());
}

/// Components are numbered in the order of their first nodes, and so graph by graph.
struct Components {
  explicit Components(const Graph& simple) : of_node(simple.num_nodes()) {
    // To Boost this is a directed graph, but with every edge both ways its strong components are the connected ones.
    if (!of_node.empty()) sizes.resize(boost::strong_components(simple, by_node(of_node)));
    for (const int64_t component : of_node) ++sizes[component];
  }
  std::vector<int64_t> of_node;
  std::vector<int64_t> sizes;
};

}  // namespace

Graph largest_component(const Graph& graph) {
  const Components components(simple_undirected(graph));
  std::vector<int64_t> kept;
  for (int64_t member = 0; member < graph.num_graphs(); ++member) {
    const int64_t first = index_at(graph.graph_offsets(), member);
    const auto own = std::span(components.of_node).subspan(first, index_at(graph.graph_offsets(), member + 1) - first);
    const auto largest = std::ranges::max_element(own, {}, [&](int64_t number) { return components.sizes[number]; });
    for (int64_t i = 0; i < std::ssize(own); ++i) {
      if (own[i] == *largest) kept.push_back(first + i);
    }
  }
  return select_nodes(graph, to_tensor(kept));
}

Graph with_core_numbers(const Graph& graph) {
  Graph simple = simple_undirected(graph);
  std::vector<int64_t> cores(graph.num_nodes());
  if (!cores.empty()) boost::core_numbers(simple, by_node(cores));
  return append_features(graph, Level::node, to_tensor(cores).unsqueeze(1).log1p());
}

Graph reverse_cuthill_mckee(const Graph& graph) {
  const Graph simple = simple_undirected(graph);
  const Components components(simple);
  std::vector<int64_t> degrees = to_vector<int64_t>(at::diff(simple.incoming().offsets));

  // Each component starts at a node of least degree. Boost's own search for a start would clear the whole graph's
  // colours for each component, which is quadratic in a collection. Last comes first, as the order is then reversed.
  std::deque<int64_t> starts(components.sizes.size(), -1);
  for (int64_t node = 0; node < simple.num_nodes(); ++node) {
    int64_t& start = starts[starts.size() - 1 - components.of_node[node]];
    if (start < 0 || degrees[node] < degrees[start]) start = node;
  }
  std::vector<int64_t> order(simple.num_nodes());
  std::vector<boost::default_color_type> colors(order.size());
  boost::cuthill_mckee_ordering(simple, starts, order.rbegin(), by_node(colors), by_node(degrees));
  return select_nodes(graph, to_tensor(order));
}

}  // namespace graphfit
