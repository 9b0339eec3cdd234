#include "app/explain/integrated_gradients.h"

#include <torch/csrc/autograd/autograd.h>

#include "core/fail.h"
#include "core/tensors.h"
#include "nn/input.h"
#include "nn/input_map.h"
#include "nn/sequences/encoder_stage.h"

namespace graphfit {
namespace {

bool reads_whole_graphs(const Model& model) {
  return std::ranges::count(model.stages(), Reach::whole_graph, &Stage::reach) > 0;
}

/// Zeros for an input that the output does not depend on.
std::vector<Tensor> gradients_of(const Tensor& output, const std::vector<Tensor>& inputs, const Tensor& seed = {}) {
  std::vector<Tensor> found(inputs.size());
  if (output.requires_grad()) {
    found = torch::autograd::grad({output}, inputs, {seed}, /*retain_graph=*/false, /*create_graph=*/false,
                                  /*allow_unused=*/true);
  }
  for (size_t i = 0; i < inputs.size(); ++i)
    found[i] = (found[i].defined() ? found[i] : at::zeros_like(inputs[i])).to(at::kDouble);
  return found;
}

}  // namespace

ExplainedOutput::ExplainedOutput(Model& model, const Graph& graph, std::optional<int64_t> node)
    : model_(model),
      around_(graph, reads_whole_graphs(model) ? std::nullopt : node, model.hops()),
      row_(around_.is_whole() ? node.value_or(0) : 0),
      plain_(around_.plain()) {
  const auto& stages = model.stages();
  if (dynamic_cast<InputStage*>(stages[0].get()) == nullptr)
    fail("a model whose first stage is not the usual input cannot be explained.");
  const auto is_next = [&]<class Own>(std::type_identity<Own> /*own*/) {
    return first_stages_ < stages.size() && dynamic_cast<Own*>(stages[first_stages_].get()) != nullptr;
  };
  if (is_next(std::type_identity<detail::InputMap>())) readers_ = ++first_stages_;
  while (is_next(std::type_identity<EncoderStage>())) ++first_stages_;
  for (int64_t hop = 1; hop <= model.hops(); ++hop) {
    blocks_.push_back(around_.with_a_row_for_each_edge(hop));
    rows_.push_back(around_.rows_after(hop));
  }
  const at::NoGradGuard no_gradients;
  inputs_ = read_inputs(plain_, first_stages_);
  const Tensor of_graph = plain_.attribute(Level::graph, attribute::numeric);
  end_ = {inputs_.node, at::ones({plain_.num_edges()}, inputs_.node.options()),
          of_graph.defined() ? of_graph : at::empty({1, 0})};
}

State ExplainedOutput::read_inputs(const Graph& graph, size_t stages) {
  State state;
  for (const auto& stage : std::span(model_.stages()).first(stages)) state = model_.run(*stage, graph, state, context_);
  return state;
}

State ExplainedOutput::hop(Stage& stage, int64_t number, const State& state, const Tensor& shares) {
  const int64_t targets = around_.nodes_after(number);
  const int64_t edges = around_.edges_into(number);
  const Tensor carried = state.node.index_select(0, to_tensor(around_.sources()).narrow(0, 0, edges)) *
                         shares.narrow(0, 0, edges).unsqueeze(1);
  State given = state.with_node(at::cat({state.node.narrow(0, 0, targets), carried}));
  if (given.edge.defined()) given.edge = given.edge.narrow(0, 0, edges);
  if (given.initial.defined()) given.initial = given.initial.narrow(0, 0, targets);
  for (Tensor& kept : given.kept) kept = kept.narrow(0, 0, targets);
  State next = model_.run(stage, blocks_[number - 1], given, context_);
  for (Tensor& kept : next.kept) kept = kept.narrow(0, 0, targets);
  return next;
}

Tensor ExplainedOutput::outputs_at(const Point& point) {
  Graph plain = plain_;
  if (point.of_graph.numel() > 0) {
    Attributes attributes = plain_.attributes();
    attributes.graph[attribute::numeric] = point.of_graph;
    plain = plain_.with_attributes(std::move(attributes));
  }
  State state = inputs_.with_node(point.nodes);
  if (state.edge.defined()) state.edge = state.edge * point.edge_shares.unsqueeze(1);
  int64_t hops = 0;
  for (const auto& stage : std::span(model_.stages()).subspan(first_stages_)) {
    if (stage->reach() == Reach::one_hop) {
      state = hop(*stage, ++hops, state, point.edge_shares);
    } else {
      state = model_.run(*stage, hops == 0 || around_.is_whole() ? plain : rows_[hops - 1], state, context_);
    }
  }
  return model_.output(state, context_)[row_];
}

Tensor ExplainedOutput::outputs() {
  const at::NoGradGuard no_gradients;
  return outputs_at(end_);
}

Graph ExplainedOutput::with_node_features(const Tensor& numeric, const Tensor& codes) const {
  Attributes attributes = plain_.attributes();
  if (numeric.defined()) attributes.node[attribute::numeric] = numeric;
  if (codes.defined()) attributes.node[attribute::categorical] = codes;
  return plain_.with_attributes(std::move(attributes));
}

// The stages that read features are affine in them, so `gradient`, at their output, is all that each column needs.
void ExplainedOutput::attribute_features(Attributions& found, const Tensor& gradient, const Tensor& baseline) {
  const int64_t nodes = plain_.num_nodes();
  const Tensor numeric = plain_.attribute(Level::node, attribute::numeric);
  const Tensor codes = plain_.attribute(Level::node, attribute::categorical);
  const Tensor blank = codes.defined() ? at::full_like(codes, -1) : codes;
  const Tensor usual = numeric.defined() ? baseline.expand_as(numeric).clone().requires_grad_() : numeric;
  const Tensor start = read_inputs(with_node_features(usual, blank), readers_).node;
  const Tensor own = gradient.narrow(1, 0, start.size(1));
  found.numeric = at::zeros({nodes, 0}, at::kDouble);
  if (numeric.defined())
    found.numeric = gradients_of(start, {usual}, own.to(start.scalar_type()))[0] * (numeric - baseline);

  const at::NoGradGuard no_gradients;
  found.categorical = at::zeros({nodes, codes.defined() ? codes.size(1) : 0}, at::kDouble);
  for (int64_t column = 0; column < found.categorical.size(1); ++column) {
    const Tensor alone = blank.clone();
    alone.select(1, column).copy_(codes.select(1, column));
    const Tensor change = read_inputs(with_node_features(usual, alone), readers_).node - start;
    found.categorical.select(1, column).copy_((own * change).sum(1));
  }
  found.encoded = at::zeros({nodes, static_cast<int64_t>(first_stages_ - readers_)}, at::kDouble);
  for (int64_t encoder = 0, first = start.size(1); encoder < found.encoded.size(1); ++encoder) {
    const bool is_last = encoder + 1 == found.encoded.size(1);
    const int64_t end = (is_last ? inputs_ : read_inputs(plain_, readers_ + encoder + 1)).node.size(1);
    found.encoded.select(1, encoder).copy_((gradient * inputs_.node).slice(1, std::exchange(first, end), end).sum(1));
  }
}

Attributions ExplainedOutput::attribute(const Integration& integration) {
  const auto fitted = [](const Tensor& baseline, const Tensor& features) {
    const int64_t width = features.defined() ? features.size(1) : 0;
    return at::constant_pad_nd(baseline, {0, width - baseline.numel()});
  };
  const Tensor numeric = plain_.attribute(Level::node, attribute::numeric);
  const Tensor codes = plain_.attribute(Level::node, attribute::categorical);
  const Tensor baseline = fitted(integration.node_baseline, numeric);
  Attributions found;
  Point start;
  {
    const at::NoGradGuard no_gradients;
    const Graph usual = with_node_features(numeric.defined() ? baseline.expand_as(numeric).contiguous() : numeric,
                                           codes.defined() ? at::full_like(codes, -1) : codes);
    const Tensor read = read_inputs(usual, readers_).node;
    start = {at::constant_pad_nd(read, {0, end_.nodes.size(1) - read.size(1)}), at::zeros_like(end_.edge_shares),
             fitted(integration.graph_baseline, end_.of_graph).unsqueeze(0).to(end_.of_graph.scalar_type())};
    found.value = integration.score(outputs_at(end_)).item<double>();
    found.baseline = integration.score(outputs_at(start)).item<double>();
  }

  const at::AutoGradMode with_gradients(true);
  const std::vector<Tensor> changes{end_.nodes - start.nodes, end_.edge_shares, end_.of_graph - start.of_graph};
  std::vector<Tensor> means;
  for (int64_t steps = integration.least_steps; steps <= integration.most_steps; steps *= 2) {
    means.clear();
    for (const Tensor& change : changes) means.push_back(at::zeros_like(change, at::kDouble));
    for (int64_t step = 0; step < steps; ++step) {
      const double along = (static_cast<double>(step) + 0.5) / static_cast<double>(steps);
      const Point point{start.nodes.add(changes[0], along).requires_grad_(), changes[1].mul(along).requires_grad_(),
                        start.of_graph.add(changes[2], along).requires_grad_()};
      const std::vector<Tensor> gradients =
          gradients_of(integration.score(outputs_at(point)), {point.nodes, point.edge_shares, point.of_graph});
      for (size_t i = 0; i < means.size(); ++i) means[i].add_(gradients[i], 1 / static_cast<double>(steps));
    }
    double gap = found.baseline - found.value;
    for (size_t i = 0; i < means.size(); ++i) gap += (means[i] * changes[i]).sum().item<double>();
    if (std::abs(gap) <= 0.005 * std::abs(found.value - found.baseline)) break;
  }
  found.edges = means[1];
  found.of_graph = (means[2] * changes[2]).flatten();
  attribute_features(found, means[0], baseline);
  return found;
}

}  // namespace graphfit
