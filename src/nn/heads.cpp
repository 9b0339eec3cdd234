#include "nn/heads.h"

#include "core/tensors.h"
#include "graphfit/nn/model_parts.h"
#include "graphfit/ops/edge_messages.h"
#include "graphfit/ops/message_passing.h"
#include "nn/input.h"
#include "nn/parts.h"

namespace graphfit {

std::vector<NamedStage> make_head(int64_t width, const DataShape& shape) {
  std::vector<NamedStage> stages{{"head", nullptr}};
  if (shape.scores_links) {
    stages[0].stage = std::make_shared<LinkHead>();
  } else if (shape.output_level == Level::edge) {
    stages[0].stage = std::make_shared<EdgeHead>(width, shape);
  } else {
    stages[0].stage = std::make_shared<LinearHead>(width, shape);
  }
  if (!shape.output_means.empty()) stages.push_back({"units", std::make_shared<TargetUnits>(shape)});
  return stages;
}

LinearHead::LinearHead(int64_t in, const DataShape& shape)
    : shape_(shape),
      linear_(register_module("linear", Linear(in + (shape.output_level == Level::graph ? shape.graph.width() : 0),
                                               shape.outputs * shape.horizon))) {
  // It then starts as the last value, which is hard to beat.
  for (const Tensor& parameter : shape.predicts_change ? parameters() : std::vector<Tensor>())
    parameter.detach().zero_();
}

State LinearHead::forward(const Graph& graph, const State& state, Context& /*context*/) {
  if (shape_.output_level == Level::node) return {.node = linear_(state.node)};
  if (shape_.graph.width() == 0) return {.graph = linear_(state.graph)};
  return {.graph = linear_(at::cat(
              {state.graph, expand_features(graph, Level::graph, shape_.graph, state.graph.scalar_type())}, 1))};
}

EdgeHead::EdgeHead(int64_t in, const DataShape& shape)
    : layout_(shape.edge),
      source_(register_module("source", Linear(in, shape.outputs))),
      target_(register_module("target", linear_without_bias(in, shape.outputs))),
      product_(register_module("product", linear_without_bias(in, shape.outputs))) {
  if (layout_.width() > 0) edge_ = register_module("edge", linear_without_bias(layout_.width(), shape.outputs));
}

State EdgeHead::forward(const Graph& graph, const State& state, Context& context) {
  const Graph& pairs = context.wanted.pairs ? *context.wanted.pairs : graph;
  const Tensor& x = state.node;
  const Tensor ends = gather_source(pairs, source_(x)) + gather_target(pairs, target_(x));
  const Tensor y = ends + product_(gather_source(pairs, x) * gather_target(pairs, x));
  return {.edge = edge_ ? y + edge_(expand_features(pairs, Level::edge, layout_, x.scalar_type())) : y};
}

State LinkHead::forward(const Graph& graph, const State& state, Context& context) {
  return {.edge = sddmm(context.wanted.pairs.value_or(graph), state.node, state.node).unsqueeze(1)};
}

TargetUnits::TargetUnits(const DataShape& shape)
    : member_(shape.output_level == Level::node ? &State::node : &State::graph),
      adds_last_value_(shape.predicts_change),
      means_(register_buffer("means", to_tensor(shape.output_means).to(at::kFloat))),
      deviations_(register_buffer("deviations", to_tensor(shape.output_deviations).to(at::kFloat))) {
  if (shape.output_level == Level::edge) member_ = &State::edge;
}

State TargetUnits::forward(const Graph& graph, const State& state, Context& /*context*/) {
  if (adds_last_value_) {
    const Tensor last = graph.attribute(Level::node, attribute::last_value).to(deviations_.scalar_type()).unsqueeze(1);
    return {.node = at::addcmul(last, state.node.unflatten(1, {-1, means_.numel()}), deviations_).flatten(0, 1)};
  }
  State next;
  next.*member_ = at::addcmul(means_, (state.*member_).reshape({-1, means_.numel()}), deviations_);
  return next;
}

}  // namespace graphfit
