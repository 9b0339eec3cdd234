#pragma once

// Lets Boost.Graph's algorithms run on a `Graph` on the CPU, with no copy. It models BidirectionalGraph,
// VertexListGraph, EdgeListGraph and AdjacencyGraph, and has the vertex_index and edge_index properties. A vertex is a
// node's number, and an edge's index is its row in the edge attributes. Out-edges come from the cached transpose.

#include <boost/graph/graph_traits.hpp>
#include <boost/graph/properties.hpp>
#include <boost/iterator/counting_iterator.hpp>
#include <boost/iterator/transform_iterator.hpp>
#include <boost/property_map/property_map.hpp>
#include <utility>

#include "graphfit/core/error.h"
#include "graphfit/graph/graph.h"

namespace graphfit {

struct BoostEdge {
  int64_t source = -1;
  int64_t target = -1;
  int64_t index = -1;
  auto operator<=>(const BoostEdge&) const = default;
};

namespace detail {

/// Reads a tensor of indices of either width. The graph keeps it alive.
class IndexReader {
 public:
  IndexReader() = default;
  explicit IndexReader(const Tensor& indices)
      : data_(indices.const_data_ptr()), is_wide_(indices.scalar_type() == at::kLong) {
    if (!indices.is_cpu()) throw InputError("Boost.Graph needs a graph on the CPU. Move it with to(at::kCPU).");
  }
  int64_t operator()(int64_t i) const {
    return is_wide_ ? static_cast<const int64_t*>(data_)[i] : static_cast<const int32_t*>(data_)[i];
  }

 private:
  const void* data_ = nullptr;
  bool is_wide_ = false;
};

struct InEdgeAt {
  IndexReader sources;
  int64_t target = 0;
  BoostEdge operator()(int64_t entry) const { return {sources(entry), target, entry}; }
};

struct OutEdgeAt {
  int64_t source = 0;
  IndexReader targets;
  IndexReader edges;
  BoostEdge operator()(int64_t entry) const { return {source, targets(entry), edges(entry)}; }
};

struct EdgeAt {
  IndexReader sources;
  IndexReader targets;
  BoostEdge operator()(int64_t edge) const { return {sources(edge), targets(edge), edge}; }
};

using Counter = boost::counting_iterator<int64_t, boost::random_access_traversal_tag, int64_t>;
template <class At>
using IteratorOf = boost::transform_iterator<At, Counter>;

template <class At>
std::pair<IteratorOf<At>, IteratorOf<At>> range_of(int64_t first, int64_t end, const At& at) {
  return {{Counter(first), at}, {Counter(end), at}};
}

/// The sources of a block that are no targets lie beyond its rows.
template <class At>
std::pair<IteratorOf<At>, IteratorOf<At>> row_of(const Csr& csr, int64_t row, const At& at) {
  const IndexReader offsets(csr.offsets);
  return row + 1 < csr.offsets.numel() ? range_of(offsets(row), offsets(row + 1), at) : range_of(0, 0, at);
}

struct EdgeIndexMap {
  using key_type = BoostEdge;
  using value_type = int64_t;
  using reference = int64_t;
  using category = boost::readable_property_map_tag;
  friend int64_t get(EdgeIndexMap /*map*/, const BoostEdge& edge) { return edge.index; }
  int64_t operator[](const BoostEdge& edge) const { return edge.index; }
};

using VertexIndexMap = boost::typed_identity_property_map<int64_t>;

template <class T, class IndexMap>
auto attribute_map(const Graph& graph, Level level, std::string_view name) {
  const Tensor values = graph.attribute(level, name);
  if (!values.defined() || values.numel() != graph.count(level) || !values.is_contiguous() || !values.is_cpu() ||
      values.scalar_type() != c10::CppTypeToScalarType<T>::value) {
    throw InputError("a property map needs the attribute \"" + std::string(name) + "\" on the CPU, with one " +
                     c10::toString(c10::CppTypeToScalarType<T>::value) + " in each row.");
  }
  return boost::make_iterator_property_map(values.const_data_ptr<T>(), IndexMap());
}

}  // namespace detail

inline int64_t num_vertices(const Graph& graph) { return graph.num_nodes(); }
inline int64_t num_edges(const Graph& graph) { return graph.num_edges(); }
inline int64_t source(const BoostEdge& edge, const Graph& /*graph*/) { return edge.source; }
inline int64_t target(const BoostEdge& edge, const Graph& /*graph*/) { return edge.target; }

inline auto vertices(const Graph& graph) { return std::pair(detail::Counter(0), detail::Counter(graph.num_nodes())); }

inline auto edges(const Graph& graph) {
  using detail::IndexReader;
  return detail::range_of(0, graph.num_edges(),
                          detail::EdgeAt{IndexReader(graph.incoming().indices), IndexReader(graph.edge_targets())});
}

inline auto in_edges(int64_t node, const Graph& graph) {
  return detail::row_of(graph.incoming(), node, detail::InEdgeAt{detail::IndexReader(graph.incoming().indices), node});
}

inline auto out_edges(int64_t node, const Graph& graph) {
  using detail::IndexReader;
  const Csr& csr = graph.outgoing();
  return detail::row_of(csr, node,
                        detail::OutEdgeAt{node, IndexReader(csr.indices), IndexReader(graph.outgoing_edges())});
}

inline auto adjacent_vertices(int64_t node, const Graph& graph) {
  const Csr& csr = graph.outgoing();
  return detail::row_of(csr, node, detail::IndexReader(csr.indices));
}

inline int64_t in_degree(int64_t node, const Graph& graph) {
  const auto [first, end] = in_edges(node, graph);
  return end - first;
}

inline int64_t out_degree(int64_t node, const Graph& graph) {
  const auto [first, end] = adjacent_vertices(node, graph);
  return end - first;
}

inline int64_t degree(int64_t node, const Graph& graph) { return in_degree(node, graph) + out_degree(node, graph); }

inline detail::VertexIndexMap get(boost::vertex_index_t /*tag*/, const Graph& /*graph*/) { return {}; }
inline detail::EdgeIndexMap get(boost::edge_index_t /*tag*/, const Graph& /*graph*/) { return {}; }
inline int64_t get(boost::vertex_index_t /*tag*/, const Graph& /*graph*/, int64_t node) { return node; }
inline int64_t get(boost::edge_index_t /*tag*/, const Graph& /*graph*/, const BoostEdge& edge) { return edge.index; }

/// Readable property maps over an attribute that has one `T` in each row, such as `edge_map<float>(graph, "weight")`.
template <class T>
auto vertex_map(const Graph& graph, std::string_view name) {
  return detail::attribute_map<T, detail::VertexIndexMap>(graph, Level::node, name);
}
template <class T>
auto edge_map(const Graph& graph, std::string_view name) {
  return detail::attribute_map<T, detail::EdgeIndexMap>(graph, Level::edge, name);
}

}  // namespace graphfit

namespace boost {

// NOLINTBEGIN(readability-identifier-naming): Boost.Graph's names
template <>
struct graph_traits<graphfit::Graph> {
  struct traversal_category : bidirectional_graph_tag,
                              vertex_list_graph_tag,
                              edge_list_graph_tag,
                              adjacency_graph_tag {};
  using directed_category = bidirectional_tag;
  using edge_parallel_category = allow_parallel_edge_tag;
  using vertex_descriptor = int64_t;
  using edge_descriptor = graphfit::BoostEdge;
  using vertex_iterator = graphfit::detail::Counter;
  using edge_iterator = graphfit::detail::IteratorOf<graphfit::detail::EdgeAt>;
  using in_edge_iterator = graphfit::detail::IteratorOf<graphfit::detail::InEdgeAt>;
  using out_edge_iterator = graphfit::detail::IteratorOf<graphfit::detail::OutEdgeAt>;
  using adjacency_iterator = graphfit::detail::IteratorOf<graphfit::detail::IndexReader>;
  using vertices_size_type = int64_t;
  using edges_size_type = int64_t;
  using degree_size_type = int64_t;
  static int64_t null_vertex() { return -1; }
};
// NOLINTEND(readability-identifier-naming)

template <>
struct graph_traits<const graphfit::Graph> : graph_traits<graphfit::Graph> {};

template <>
struct property_map<graphfit::Graph, vertex_index_t> {
  using type = graphfit::detail::VertexIndexMap;
  using const_type = type;
};

template <>
struct property_map<graphfit::Graph, edge_index_t> {
  using type = graphfit::detail::EdgeIndexMap;
  using const_type = type;
};

template <class Tag>
struct property_map<const graphfit::Graph, Tag> : property_map<graphfit::Graph, Tag> {};

}  // namespace boost
