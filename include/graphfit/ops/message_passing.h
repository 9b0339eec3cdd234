#pragma once

#include <string>
#include <vector>

#include "graphfit/graph/graph.h"

// Differentiable operations on a graph. Features are float32 or float64, on the graph's device, with one row for each
// node or edge and any further dimensions. Every sum runs in a fixed order, so results repeat bit for bit.
// Like the other ops, they widen bfloat16 to float32, since a long sum would lose most of its 8 bits.

namespace graphfit {

/// Each gives 0 where there is nothing to reduce. Under `max` and `min` the whole gradient goes to the first of equal
/// values, and there is no second derivative.
enum class Reduce { sum, mean, max, min };
std::vector<std::string> enum_names(Reduce);

/// y_i = reduce over edges e: j > i of edge_weight_e * x_j, without a tensor of edges x features.
/// [sources, ...] to [targets, ...]. `edge_weight` is optional, and for sum and mean only; a mean divides by the number
/// of edges. It is [edges], or [edges, heads] for x [sources, heads, ...], which then has no second derivative.
Tensor spmm(const Graph& graph, const Tensor& x, Reduce reduce = Reduce::sum, const Tensor& edge_weight = {});

/// y = D^-1/2 (A + I) D^-1/2 x, the propagation of GCN, with D the weighted in-degrees of A + I. A holds the edge
/// attribute `weight`, or ones. Each node gets exactly one loop: its own first one, or a new one of weight 1.
/// The weights get no gradient. A sampled or streamed block has the degrees of its whole graph, and the sum over the
/// edges that were sampled is scaled up to the weight of all.
Tensor gcn_spmm(const Graph& graph, const Tensor& x);

/// The targets' own rows of x [nodes, ...]: all of x, unless it also has the other sources of a bipartite block.
Tensor target_rows(const Graph& graph, const Tensor& x);

/// Each edge's source row or target row: [sources, ...] to [edges, ...]. The second also takes [targets, ...].
Tensor gather_source(const Graph& graph, const Tensor& x);
Tensor gather_target(const Graph& graph, const Tensor& x);

/// Reduces the messages of each target's edges: [edges, ...] to [targets, ...].
Tensor aggregate(const Graph& graph, const Tensor& messages, Reduce reduce = Reduce::sum);

/// Reduces the nodes of each graph: [targets, ...] to [graphs, ...].
Tensor readout(const Graph& graph, const Tensor& x, Reduce reduce = Reduce::sum);

/// Each node's row of its graph: [graphs, ...] to [targets, ...].
Tensor gather_graph(const Graph& graph, const Tensor& x);

/// Softmax over the nodes of each graph: [targets, ...].
Tensor graph_softmax(const Graph& graph, const Tensor& scores);

/// With `false`, sums on a GPU go through cuSPARSE where that has been timed as faster; its results differ in rounding
/// from run to run. The default is `true`. It holds for the whole process.
void set_deterministic(bool deterministic);
bool is_deterministic();

/// The kernels that run on a device, such as "cpu AVX3".
std::string kernel_name(at::Device device);

}  // namespace graphfit
