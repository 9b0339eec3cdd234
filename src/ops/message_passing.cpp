#include "graphfit/ops/message_passing.h"

#include <ATen/ATen.h>

#include "core/fail.h"
#include "graph/storage.h"
#include "ops/device_switch.h"
#include "ops/edge_terms.h"
#include "ops/source_table.h"
#include "ops/sparse_matrix.h"

namespace graphfit {
namespace {

/// 1 / the number of entries in each row, for a matrix whose rows are targets or graphs.
Tensor inverse_counts(const SparseMatrix& matrix, at::ScalarType dtype) {
  const bool by_graph = matrix.incidence == Incidence::graph_by_node;
  const std::string name = fmt::format("graphfit.inverse_{}.{}", by_graph ? "sizes" : "degrees", c10::toString(dtype));
  const Graph& graph = matrix.graph;
  return cached_on(graph, name, [&] {
    return at::diff(by_graph ? graph.graph_offsets() : graph.incoming().offsets).to(dtype).clamp_min_(1).reciprocal_();
  });
}

Tensor reduce_rows(SparseMatrix matrix, const Tensor& x, Reduce reduce, const Tensor& weight = {}) {
  if (reduce == Reduce::max || reduce == Reduce::min) return extreme(matrix, x, reduce == Reduce::min);
  return multiply(scaled_for(reduce, std::move(matrix), real_type(x)), x, weight);
}

}  // namespace

SparseMatrix scaled_for(Reduce reduce, SparseMatrix matrix, at::ScalarType dtype) {
  if (reduce == Reduce::mean) matrix.row_scale = inverse_counts(matrix, dtype);
  return matrix;
}

std::vector<std::string> enum_names(Reduce /*reduce*/) { return {"sum", "mean", "max", "min"}; }

Tensor spmm(const Graph& graph, const Tensor& x, Reduce reduce, const Tensor& edge_weight) {
  const bool is_plain = !edge_weight.defined() && (reduce == Reduce::sum || reduce == Reduce::mean);
  if (is_plain ? must_widen(x) : any_bfloat16(x, edge_weight))
    return spmm(graph, widened(x), reduce, widened(edge_weight));
  check_stored("spmm", x, graph.num_sources(), "source", graph.device());
  if (has_source_table(graph)) return multiply_table(graph, x, scaled_for(reduce, {whole_of(graph)}, at::kFloat));
  if (!edge_weight.defined()) return reduce_rows({graph}, x, reduce);
  check_features("spmm", edge_weight, graph.num_edges(), "edge", graph.device());
  const bool by_head = edge_weight.dim() == 2 && x.dim() >= 2 && edge_weight.size(1) == x.size(1);
  if (edge_weight.dim() != 1 && !by_head) {
    fail("spmm: takes a weight for each edge, or for each head of x [{}] too, but got [{}].",
         fmt::join(x.sizes(), ", "), fmt::join(edge_weight.sizes(), ", "));
  }
  if (reduce == Reduce::max || reduce == Reduce::min) {
    fail("spmm: max and min take no edge weights. Use aggregate on the weighted gather_source.");
  }
  const Tensor weight = edge_weight.to(x.scalar_type());
  if (!by_head) return reduce_rows({graph}, x, reduce, weight);
  const Tensor sum = multiply_by_head(graph, x, weight);
  return reduce == Reduce::sum ? sum : divided_by_degree(graph, sum);
}

Tensor divided_by_degree(const Graph& graph, const Tensor& x) {
  at::DimVector shape(x.dim(), 1);
  shape[0] = x.size(0);
  return x * inverse_counts({graph}, x.scalar_type()).view(shape);
}

Tensor target_rows(const Graph& graph, const Tensor& x) {
  return graph.num_targets() == x.size(0) ? x : x.narrow(0, 0, graph.num_targets());
}

Tensor gather_source(const Graph& graph, const Tensor& x) {
  if (any_bfloat16(x)) return gather_source(graph, widened(x));
  check_features("gather_source", x, graph.num_sources(), "source", graph.device());
  return multiply(SparseMatrix{graph, Incidence::source_by_edge}.transposed(), x);
}

Tensor gather_target(const Graph& graph, const Tensor& x) {
  if (any_bfloat16(x)) return gather_target(graph, widened(x));
  return multiply(SparseMatrix{graph, Incidence::target_by_edge}.transposed(),
                  checked_targets("gather_target", graph, x));
}

Tensor aggregate(const Graph& graph, const Tensor& messages, Reduce reduce) {
  if (any_bfloat16(messages)) return aggregate(graph, widened(messages), reduce);
  check_features("aggregate", messages, graph.num_edges(), "edge", graph.device());
  return reduce_rows({graph, Incidence::target_by_edge}, messages, reduce);
}

Tensor readout(const Graph& graph, const Tensor& x, Reduce reduce) {
  if (any_bfloat16(x)) return readout(graph, widened(x), reduce);
  check_features("readout", x, graph.num_targets(), "node", graph.device());
  return reduce_rows({graph, Incidence::graph_by_node}, x, reduce);
}

Tensor gather_graph(const Graph& graph, const Tensor& x) {
  if (any_bfloat16(x)) return gather_graph(graph, widened(x));
  check_features("gather_graph", x, graph.num_graphs(), "graph", graph.device());
  return multiply(SparseMatrix{graph, Incidence::graph_by_node}.transposed(), x);
}

Tensor graph_softmax(const Graph& graph, const Tensor& scores) {
  const Tensor powers = (scores - gather_graph(graph, readout(graph, scores.detach(), Reduce::max))).exp();
  return powers / gather_graph(graph, readout(graph, powers));
}

}  // namespace graphfit
