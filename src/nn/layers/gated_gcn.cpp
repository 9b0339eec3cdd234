#include "graphfit/nn/layers/gated_gcn.h"

#include "graphfit/ops/edge_messages.h"
#include "graphfit/ops/message_passing.h"
#include "nn/parts.h"

namespace graphfit {

detail::GatedBase::GatedBase(const Dims& dims)
    : self_(register_module("self", Linear(dims.in, dims.out))),
      value_(register_module("value", Linear(dims.in, dims.out))),
      target_(register_module("target", Linear(dims.in, dims.out))),
      source_(register_module("source", linear_without_bias(dims.in, dims.out))) {
  if (dims.edge > 0) edge_ = register_module("edge", linear_without_bias(dims.edge, dims.out));
}

detail::GatedBase::Terms detail::GatedBase::terms(const Graph& graph, const State& state) {
  const Tensor own = target_rows(graph, state.node);
  Tensor gate = gather_target(graph, target_(own)).add_(gather_source(graph, source_(state.node)));
  return {self_(own), value_(state.node), edge_ ? gate.add_(edge_(state.edge)) : gate};
}

State GatedGcn::forward(const Graph& graph, const State& state, Context& /*context*/) {
  const auto [self, value, gate] = terms(graph, state);
  State next = state.with_node(gated_mean(graph, value, gate) + self);
  next.edge = at::layer_norm(gate, {width_}).relu();
  if (state.edge.defined() && state.edge.size(1) == width_) next.edge = next.edge + state.edge;
  return next;
}

ResGatedGcn::ResGatedGcn(const Dims& dims) : GatedBase(dims) {
  if (dims.edge > 0) edge_value_ = register_module("edge_value", linear_without_bias(dims.edge, dims.out));
}

State ResGatedGcn::forward(const Graph& graph, const State& state, Context& /*context*/) {
  const auto [self, value, gate] = terms(graph, state);
  const Tensor opening = gate.sigmoid();
  const Tensor y = sum_messages(graph, value, opening, Combine::multiply) + self;
  return state.with_node(edge_value_ ? y + aggregate(graph, opening * edge_value_(state.edge)) : y);
}

}  // namespace graphfit
