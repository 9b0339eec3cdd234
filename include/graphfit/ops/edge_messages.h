#pragma once

#include <string>
#include <vector>

#include "graphfit/graph/graph.h"

// Ops that combine the two ends of each edge with its own features, without storing a message for each edge. They work
// on bipartite blocks, repeat bit for bit, and refuse a second derivative where they have none. A tensor of targets may
// also have a row for every source, of which the first are read.

namespace graphfit {

enum class Combine {
  add,       ///< x_j + e
  multiply,  ///< x_j * e
  relu_add,  ///< max(x_j + e, 0), as in GINE
};
std::vector<std::string> enum_names(Combine);

/// y_i = sum over edges j > i of combine(x_j, e): [sources, width] and [edges, width] to [targets, width].
Tensor sum_messages(const Graph& graph, const Tensor& x, const Tensor& edge, Combine combine);

/// y_i = sum_j sigmoid(gate) * x_j / (sum_j sigmoid(gate) + eps), feature by feature, as in GatedGCN.
Tensor gated_mean(const Graph& graph, const Tensor& x, const Tensor& gate, double eps = 1e-6);

/// The population variance of each target's sources, and 0 without any: [sources, ...] to [targets, ...]. It sums
/// squared deviations from the mean, so a large common offset does not cancel it.
Tensor neighbor_variance(const Graph& graph, const Tensor& x);

/// <target_i, source_j> for each edge j > i: two of [nodes, width] to [edges], or [nodes, heads, width] to [edges,
/// heads].
Tensor sddmm(const Graph& graph, const Tensor& target, const Tensor& source);

}  // namespace graphfit
