#pragma once

// Graphs from PyG's `edge_index`: integers [2, edges] with the sources above the targets, in any order.

#include "graphfit/graph/graph.h"

namespace graphfit {

struct SortedEdges {
  /// On the device of the edges. Where there are more targets than sources, it has as many sources as targets.
  Graph graph;
  /// [edges] The position in the list of each edge of the graph. Undefined if the list had the graph's order.
  Tensor order;
};

SortedEdges sort_edges(const Tensor& edge_index, int64_t num_sources, int64_t num_targets);

/// int64 [nodes] The connected component of each node, numbered in the order of their first nodes.
Tensor label_components(const Tensor& edge_index, int64_t num_nodes);

}  // namespace graphfit
