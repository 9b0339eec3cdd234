#include "ops/edge_terms.h"

#include <ATen/ATen.h>

#include "core/fail.h"
#include "graphfit/ops/message_passing.h"
#include "ops/device_switch.h"
#include "ops/sparse_matrix.h"

namespace graphfit {
namespace {

using kernels::EdgeOutput;

Tensor run_edge_terms(const EdgeTerms& terms, EdgeOutput output, bool by_source) {
  std::array operands{terms.target, terms.second_target, terms.source, terms.edge,
                      terms.weight, terms.second_weight, terms.channel};
  for (Tensor& operand : operands) {
    if (operand.defined()) operand = operand.contiguous();
  }
  const Tensor& wide = *std::ranges::find_if(operands, &Tensor::defined);
  const int64_t width = row_width(wide);
  int64_t heads = terms.weight.defined() ? row_width(terms.weight) : 1;
  at::DimVector shape(wide.sizes());
  if (output == EdgeOutput::head_sum) {
    shape.resize(2);
    heads = shape[1];
  }
  const SparseMatrix matrix{terms.graph, Incidence::target_by_source, by_source};
  shape[0] = output == EdgeOutput::row_sum ? matrix.rows() : matrix.entries();
  if (width == 0) return at::zeros(shape, wide.options());

  Tensor y = at::empty(shape, wide.options());
  run_kernel(
      kernels::EdgeTerms{.types = matrix.types(wide),
                         .pattern = matrix.pattern(/*with_ids=*/terms.edge.defined() || terms.weight.defined()),
                         .rows_are_sources = by_source,
                         .formula = terms.formula,
                         .output = output == EdgeOutput::head_sum && heads == width ? EdgeOutput::each_edge : output,
                         .target = optional_data(operands[0]),
                         .second_target = optional_data(operands[1]),
                         .source = optional_data(operands[2]),
                         .edge = optional_data(operands[3]),
                         .weight = optional_data(operands[4]),
                         .second_weight = optional_data(operands[5]),
                         .channel = optional_data(operands[6]),
                         .slope = terms.slope,
                         .y = y.data_ptr(),
                         .width = width,
                         .heads = heads},
      y);
  return y;
}

}  // namespace

Tensor EdgeTerms::sum_by_target() const { return run_edge_terms(*this, EdgeOutput::row_sum, false); }
Tensor EdgeTerms::sum_by_source() const { return run_edge_terms(*this, EdgeOutput::row_sum, true); }
Tensor EdgeTerms::each_edge() const { return run_edge_terms(*this, EdgeOutput::each_edge, false); }
Tensor EdgeTerms::sum_by_head() const { return run_edge_terms(*this, EdgeOutput::head_sum, false); }

Tensor softmax_weights(const Graph& graph, const Tensor& scores) {
  const SparseMatrix matrix{graph, Incidence::target_by_edge};
  const Tensor dense = scores.contiguous();
  const Tensor largest = matrix.empty_product(dense);
  const Tensor inverse_sum = at::empty_like(largest);
  run_kernel(kernels::SoftmaxStatistics{.types = matrix.types(dense),
                                        .pattern = matrix.pattern(/*with_ids=*/false),
                                        .scores = dense.const_data_ptr(),
                                        .largest = largest.data_ptr(),
                                        .inverse_sum = inverse_sum.data_ptr(),
                                        .width = row_width(dense)},
             largest);
  return EdgeTerms{
      .graph = graph, .formula = EdgeFormula::softmax, .target = largest, .second_target = inverse_sum, .edge = dense}
      .each_edge();
}

Tensor softmax_gradient(const Graph& graph, const Tensor& weights, const Tensor& weights_grad) {
  EdgeTerms terms{.graph = graph, .formula = EdgeFormula::weighted_message, .edge = weights_grad, .weight = weights};
  terms.target = terms.sum_by_target();
  terms.formula = EdgeFormula::softmax_gradient;
  return terms.each_edge();
}

Tensor checked_targets(const char* op, const Graph& graph, const Tensor& x) {
  const bool has_sources = x.defined() && x.dim() > 0 && x.size(0) == graph.num_sources();
  Tensor targets = has_sources ? target_rows(graph, x) : x;
  check_features(op, targets, graph.num_targets(), "target", graph.device());
  return targets;
}

void check_alike(const char* op, const Tensor& first, std::initializer_list<Tensor> others) {
  for (const Tensor& other : others) {
    if (!other.defined() ||
        (other.scalar_type() == first.scalar_type() && other.sizes().slice(1) == first.sizes().slice(1)))
      continue;
    fail("{}: its operands need the same dtype and features, but got {} [{}] and {} [{}].", op, first.toString(),
         fmt::join(first.sizes(), ", "), other.toString(), fmt::join(other.sizes(), ", "));
  }
}

}  // namespace graphfit
