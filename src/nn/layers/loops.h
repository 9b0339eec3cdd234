#pragma once

#include "graphfit/graph/graph.h"

namespace graphfit {

/// The graph with each target's loops, however many, replaced by one. It is cached on `graph`.
Graph with_one_loop_each(const Graph& graph);

/// Keys for the edges of that graph, which are the same in a block as in its whole.
Tensor keys_with_loops(const Graph& graph);

/// int64 The `attribute::type` of that graph's edges, among so many `relations`. A loop has the next number, and a
/// blank has 0.
Tensor types_with_loops(const Graph& graph, int64_t relations);

/// Edge features [edges, width] for the edges of that graph. A loop gets the mean of its target's other edges.
Tensor features_with_loops(const Graph& looped, const Tensor& edge);

/// The same for `AttentionOptions::implies_loops`: the edges' own features, and then each target's loop's.
Tensor features_before_loops(const Graph& graph, const Tensor& edge);

}  // namespace graphfit
