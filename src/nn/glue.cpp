#include "nn/glue.h"

#include "core/fail.h"
#include "graphfit/ops/message_passing.h"

namespace graphfit {
namespace {

Tensor checked_attribute(const Graph& graph, Level level, const char* name, int64_t width) {
  Tensor values = graph.attribute(level, name);
  if (!values.defined() || values.dim() != 2 || values.size(1) != width) {
    fail("the model needs the {} attribute \"{}\" with {} columns, but the graph has {}.", name_of(level), name, width,
         values.defined() ? fmt::format("the shape [{}]", fmt::join(values.sizes(), ", ")) : "none");
  }
  return values;
}

/// [rows, layout.width()]: the numeric features, then each categorical column one-hot. A blank is all zeros.
Tensor expand_features(const Graph& graph, Level level, const FeatureLayout& layout, at::ScalarType dtype) {
  const Tensor numeric =
      layout.numeric > 0 ? checked_attribute(graph, level, attribute::numeric, layout.numeric) : Tensor();
  if (layout.categories.empty()) return numeric.to(dtype);

  const Tensor codes = checked_attribute(graph, level, attribute::categorical, std::ssize(layout.categories));
  Tensor features = at::zeros({graph.count(level), layout.width()}, codes.options().dtype(dtype));
  if (numeric.defined()) features.narrow(1, 0, layout.numeric).copy_(numeric);
  int64_t first = layout.numeric;
  for (int64_t column = 0; column < std::ssize(layout.categories); ++column) {
    const int64_t count = layout.categories[column];
    if (count == 0) continue;
    const Tensor code = codes.narrow(1, column, 1);
    features.narrow(1, first, count).scatter_(1, code.clamp_min(0).to(at::kLong), code.ge(0).to(dtype));
    first += count;
  }
  return features;
}

}  // namespace

State InputStage::forward(const Graph& graph, const State& /*state*/, Context& /*context*/) {
  const at::ScalarType dtype = parameter_.defined() ? parameter_.scalar_type() : at::kFloat;
  State state;
  state.node = shape_.node.width() > 0 ? expand_features(graph, Level::node, shape_.node, dtype)
                                       : at::ones({graph.num_nodes(), 1}, at::dtype(dtype).device(graph.device()));
  if (with_edges_ && shape_.edge.width() > 0) state.edge = expand_features(graph, Level::edge, shape_.edge, dtype);
  return state;
}

HeadStage::HeadStage(int64_t in, const DataShape& shape)
    : shape_(shape),
      linear_(register_module(
          "linear",
          torch::nn::Linear(in + (shape.output_level == Level::graph ? shape.graph.width() : 0), shape.outputs))) {}

State HeadStage::forward(const Graph& graph, const State& state, Context& /*context*/) {
  if (shape_.output_level == Level::node) return {.node = linear_(state.node)};
  if (shape_.graph.width() == 0) return {.graph = linear_(state.graph)};
  return {.graph = linear_(at::cat(
              {state.graph, expand_features(graph, Level::graph, shape_.graph, state.graph.scalar_type())}, 1))};
}

State KeepSkipStage::forward(const Graph& graph, const State& state, Context& /*context*/) {
  State next = state;
  next.skip = target_rows(graph, state.node);
  return next;
}

State AddSkipStage::forward(const Graph& /*graph*/, const State& state, Context& /*context*/) {
  State next = state.with_node(state.node + state.skip);
  next.skip.reset();
  return next;
}

}  // namespace graphfit
