#pragma once

#include <initializer_list>

#include "graphfit/graph/graph.h"
#include "kernels/arguments.h"

namespace graphfit {

using kernels::EdgeFormula;

/// One formula over the edges of a graph, with its operands as `kernels::EdgeTerms` describes them. Nothing here is
/// differentiable: the ops build their two passes from it. Results are shaped like the first wide operand.
struct EdgeTerms {
  const Graph& graph;
  EdgeFormula formula;
  Tensor target{};
  Tensor second_target{};
  Tensor source{};
  Tensor edge{};
  Tensor weight{};
  Tensor second_weight{};
  Tensor channel{};
  double slope = 0;

  Tensor sum_by_target() const;
  Tensor sum_by_source() const;
  Tensor each_edge() const;
  /// [edges, heads], from operands of [rows, heads, ...].
  Tensor sum_by_head() const;
};

/// Softmax over each target's edges, and the gradient of its scores from its weights and theirs.
Tensor softmax_weights(const Graph& graph, const Tensor& scores);
Tensor softmax_gradient(const Graph& graph, const Tensor& weights, const Tensor& weights_grad);

/// y_i = sum_j weight[e, head] * x_j, differentiable once. x is [sources, heads, ...].
Tensor multiply_by_head(const Graph& graph, const Tensor& x, const Tensor& weight);

/// x [targets, ...] over each target's number of edges.
Tensor divided_by_degree(const Graph& graph, const Tensor& x);

/// The checked rows of the targets, from a tensor that has a row for each target or for each source.
Tensor checked_targets(const char* op, const Graph& graph, const Tensor& x);
/// Throws unless the defined ones among `others` have the dtype of `first`, and its shape apart from the rows.
void check_alike(const char* op, const Tensor& first, std::initializer_list<Tensor> others);

}  // namespace graphfit
