#include "graphfit/ops/edge_messages.h"

#include <ATen/ATen.h>

#include "core/fail.h"
#include "graphfit/ops/message_passing.h"
#include "ops/device_switch.h"
#include "ops/edge_terms.h"
#include "ops/first_order.h"
#include "ops/sparse_matrix.h"

namespace graphfit {
namespace {

using Tensors = std::vector<Tensor>;

void check_messages(const char* op, const Graph& graph, const Tensor& x, const Tensor& edge) {
  check_features(op, x, graph.num_sources(), "source", graph.device());
  check_features(op, edge, graph.num_edges(), "edge", graph.device());
  check_alike(op, x, {edge});
}

Tensor sum_products(const Graph& graph, const Tensor& x, const Tensor& edge) {
  const auto forward = [graph](const Tensors& in) {
    return EdgeTerms{.graph = graph, .formula = EdgeFormula::ends_times_edge, .source = in[0], .edge = in[1]}
        .sum_by_target();
  };
  const auto backward = [graph](const Backward& pass) -> Tensors {
    const EdgeTerms for_x{
        .graph = graph, .formula = EdgeFormula::ends_times_edge, .target = pass.grad, .edge = pass.inputs[1]};
    const EdgeTerms for_edge{
        .graph = graph, .formula = EdgeFormula::target_times_message, .target = pass.grad, .source = pass.inputs[0]};
    return {pass.wants[0] ? for_x.sum_by_source() : Tensor(), pass.wants[1] ? for_edge.each_edge() : Tensor()};
  };
  return FirstOrderOp{"sum_messages", forward, backward}({x, edge});
}

Tensor sum_relus(const Graph& graph, const Tensor& x, const Tensor& edge) {
  const auto forward = [graph](const Tensors& in) {
    return EdgeTerms{.graph = graph, .formula = EdgeFormula::relu_message, .source = in[0], .edge = in[1]}
        .sum_by_target();
  };
  const auto backward = [graph](const Backward& pass) -> Tensors {
    const EdgeTerms passed{.graph = graph,
                           .formula = EdgeFormula::relu_gradient,
                           .target = pass.grad,
                           .source = pass.inputs[0],
                           .edge = pass.inputs[1]};
    return {pass.wants[0] ? passed.sum_by_source() : Tensor(), pass.wants[1] ? passed.each_edge() : Tensor()};
  };
  return FirstOrderOp{"sum_messages", forward, backward}({x, edge});
}

Tensor gate_totals(const Graph& graph, const Tensor& gate, double eps) {
  const Tensor ones = at::ones({row_width(gate)}, gate.options());
  return EdgeTerms{.graph = graph, .formula = EdgeFormula::gated_ends, .edge = gate, .channel = ones}
      .sum_by_target()
      .add_(eps);
}

}  // namespace

std::vector<std::string> enum_names(Combine /*combine*/) { return {"add", "multiply", "relu_add"}; }

Tensor sum_messages(const Graph& graph, const Tensor& x, const Tensor& edge, Combine combine) {
  if (any_bfloat16(x, edge)) return sum_messages(graph, widened(x), widened(edge), combine);
  check_messages("sum_messages", graph, x, edge);
  if (combine == Combine::add) return spmm(graph, x).add_(aggregate(graph, edge));
  return combine == Combine::multiply ? sum_products(graph, x, edge) : sum_relus(graph, x, edge);
}

Tensor gated_mean(const Graph& graph, const Tensor& x, const Tensor& gate, double eps) {
  if (any_bfloat16(x, gate)) return gated_mean(graph, widened(x), widened(gate), eps);
  check_messages("gated_mean", graph, x, gate);
  if (std::isnan(eps) || eps <= 0) fail("gated_mean: eps must be above 0, but got {}.", eps);
  const auto forward = [graph, eps](const Tensors& in) {
    const EdgeTerms gated{.graph = graph, .formula = EdgeFormula::gated_ends, .source = in[0], .edge = in[1]};
    return gated.sum_by_target().div_(gate_totals(graph, in[1], eps));
  };
  const auto backward = [graph, eps](const Backward& pass) -> Tensors {
    const Tensor scaled = pass.grad / gate_totals(graph, pass.inputs[1], eps);
    const EdgeTerms for_x{.graph = graph, .formula = EdgeFormula::gated_ends, .target = scaled, .edge = pass.inputs[1]};
    const EdgeTerms for_gate{.graph = graph,
                             .formula = EdgeFormula::gate_gradient,
                             .target = scaled,
                             .second_target = (scaled * pass.output).neg_(),
                             .source = pass.inputs[0],
                             .edge = pass.inputs[1]};
    return {pass.wants[0] ? for_x.sum_by_source() : Tensor(), pass.wants[1] ? for_gate.each_edge() : Tensor()};
  };
  return FirstOrderOp{.name = "gated_mean", .forward = forward, .backward = backward, .keeps_output = true}({x, gate});
}

Tensor neighbor_variance(const Graph& graph, const Tensor& x) {
  if (any_bfloat16(x)) return neighbor_variance(graph, widened(x));
  check_features("neighbor_variance", x, graph.num_sources(), "source", graph.device());
  // Deviations sum to 0, so the mean has no part in the gradient.
  const Tensor mean = spmm(graph, x.detach(), Reduce::mean);
  const auto forward = [graph](const Tensors& in) {
    const EdgeTerms squares{
        .graph = graph, .formula = EdgeFormula::squared_deviation, .target = in[1], .source = in[0]};
    return divided_by_degree(graph, squares.sum_by_target());
  };
  const auto backward = [graph](const Backward& pass) -> Tensors {
    const EdgeTerms pull{.graph = graph,
                         .formula = EdgeFormula::deviation_gradient,
                         .target = pass.inputs[1],
                         .second_target = divided_by_degree(graph, pass.grad).mul_(2),
                         .source = pass.inputs[0]};
    return {pull.sum_by_source(), Tensor()};
  };
  return FirstOrderOp{"neighbor_variance", forward, backward}({x, mean});
}

Tensor sddmm(const Graph& graph, const Tensor& target, const Tensor& source) {
  if (any_bfloat16(target, source)) return sddmm(graph, widened(target), widened(source));
  const Tensor own = checked_targets("sddmm", graph, target);
  check_features("sddmm", source, graph.num_sources(), "source", graph.device());
  check_alike("sddmm", own, {source});
  if (source.dim() == 2) return entry_dots({graph}, own, source);
  if (source.dim() != 3)
    fail("sddmm: needs [nodes, width] or [nodes, heads, width], but got [{}].", fmt::join(source.sizes(), ", "));
  const auto forward = [graph](const Tensors& in) {
    return EdgeTerms{.graph = graph, .formula = EdgeFormula::target_times_message, .target = in[0], .source = in[1]}
        .sum_by_head();
  };
  const auto backward = [graph](const Backward& pass) -> Tensors {
    const EdgeTerms for_target{
        .graph = graph, .formula = EdgeFormula::weighted_message, .source = pass.inputs[1], .weight = pass.grad};
    const EdgeTerms for_source{
        .graph = graph, .formula = EdgeFormula::weighted_targets, .target = pass.inputs[0], .weight = pass.grad};
    return {pass.wants[0] ? for_target.sum_by_target() : Tensor(),
            pass.wants[1] ? for_source.sum_by_source() : Tensor()};
  };
  return FirstOrderOp{"sddmm", forward, backward}({own, source});
}

Tensor multiply_by_head(const Graph& graph, const Tensor& x, const Tensor& weight) {
  const auto forward = [graph](const Tensors& in) {
    return EdgeTerms{.graph = graph, .formula = EdgeFormula::weighted_message, .source = in[0], .weight = in[1]}
        .sum_by_target();
  };
  const auto backward = [graph](const Backward& pass) -> Tensors {
    const EdgeTerms for_x{
        .graph = graph, .formula = EdgeFormula::weighted_targets, .target = pass.grad, .weight = pass.inputs[1]};
    const EdgeTerms for_weight{
        .graph = graph, .formula = EdgeFormula::target_times_message, .target = pass.grad, .source = pass.inputs[0]};
    return {pass.wants[0] ? for_x.sum_by_source() : Tensor(), pass.wants[1] ? for_weight.sum_by_head() : Tensor()};
  };
  return FirstOrderOp{"spmm with a weight for each head", forward, backward}({x, weight});
}

}  // namespace graphfit
