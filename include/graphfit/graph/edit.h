#pragma once

#include "graphfit/graph/graph.h"

// Graphs made from others. Attributes follow their rows. Each takes a graph on the CPU that is not a bipartite block.

namespace graphfit {

/// Only the given edges, which are int64 indices or a bool for each edge.
Graph select_edges(const Graph& graph, const Tensor& edges);

/// The given nodes (int64, each at most once) in that order, with the edges between them. They must stay grouped by
/// graph, and a graph may be left empty.
Graph select_nodes(const Graph& graph, const Tensor& nodes);

/// With more edges. They have the `weight` 1, and are blank in every other attribute: 0 in real numbers, -1 in
/// integers, and false.
Graph add_edges(const Graph& graph, const Tensor& sources, const Tensor& targets);

/// Adds the reverse of each edge that has none, with the same attributes.
Graph make_undirected(const Graph& graph);

/// Keeps the first of the edges that have the same source, target and `type`.
Graph without_duplicates(const Graph& graph);

Graph without_loops(const Graph& graph);

/// With `columns` [rows, width] after the numeric features of a level.
Graph append_features(const Graph& graph, Level level, const Tensor& columns);

}  // namespace graphfit
