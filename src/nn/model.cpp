#include "graphfit/nn/model.h"

#include "core/fail.h"
#include "nn/bfloat16.h"
#include "nn/branches.h"
#include "nn/input.h"
#include "nn/model_builder.h"
#include "nn/pieces.h"
#include "nn/sequences/decoder.h"
#include "nn/sequences/encoder_stage.h"
#include "ops/rounding.h"
#include "ops/shortcuts.h"

namespace graphfit {

namespace {

void check_names(const std::vector<std::string>& names, std::string_view what) {
  for (const std::string& name : names) {
    if (name.empty() || name.find('.') != std::string::npos || std::ranges::count(names, name) > 1)
      fail("each {} needs a name of its own, with no dot in it, but one is called \"{}\".", what, name);
  }
}

void check_stages(std::vector<NamedStage> stages, const ModelHead& head) {
  for (const auto& [name, stage] : head.stages) {
    if (stage && (stage->reach() == Reach::one_hop || stage->reach() == Reach::whole_step)) {
      fail("the stage {} of the head {} {}, which only the trunk may do. Move it there.", name, head.name,
           stage->reach() == Reach::one_hop ? "reads neighbours" : "takes statistics over the step");
    }
  }
  stages.insert(stages.end(), head.stages.begin(), head.stages.end());
  std::vector<std::string> names;
  for (const auto& [name, stage] : stages) {
    if (!stage) fail("the stage {} is null.", name);
    names.push_back(name);
  }
  check_names(names, "stage");
}

void check_parts(const ModelParts& parts) {
  if (parts.trunk.empty() || parts.heads.empty()) fail("a model needs a stage in its trunk, and a head.");
  std::vector<std::string> names;
  for (const ModelHead& head : parts.heads) {
    check_stages(parts.heads.size() == 1 ? parts.trunk : std::vector<NamedStage>(), head);
    names.push_back(head.name);
  }
  check_stages(parts.trunk, {});
  check_names(names, "head");
}

}  // namespace

Model::Model(const ModelParts& parts) : heads_(parts.heads) {
  check_parts(parts);
  for (const NamedStage& named : parts.trunk) {
    const int64_t first = std::ssize(stages_);
    add(named);
    if (named.name == parts.output_layer) output_layer_stages_ = {first, std::ssize(stages_)};
  }
  first_head_stage_ = stages_.size();
  if (heads_.size() > 1) add({"heads", std::make_shared<Branches>(heads_)});
  for (size_t i = 0; heads_.size() == 1 && i < heads_[0].stages.size(); ++i) add(heads_[0].stages[i]);
  decodes_ = dynamic_cast<const Decoder*>(stages_.back().get()) != nullptr;
  auto* input = dynamic_cast<InputStage*>(stages_.front().get());
  if (const auto all = parameters(); input != nullptr && !all.empty()) input->follow_dtype_of(all.front());
  assign_paths(*this);
}

Model::Model(const ModelOptions& options, const DataShape& shape, uint64_t seed)
    : Model(build_parts(options, shape, seed)) {}

void Model::add(const NamedStage& named) {
  std::ranges::copy(flattened(register_module(named.name, named.stage)), std::back_inserter(stages_));
}

int64_t Model::hops(size_t end) const {
  return std::ranges::count(std::span(stages_).first(std::min(end, first_head_stage_)), Reach::one_hop, &Stage::reach);
}

size_t first_head_stage(const Model& model) { return model.first_head_stage_; }

Graph graph_of_stage(const Model& model, size_t stage, const Graph& graph, const Context& context) {
  const std::vector<Graph>& sampled = context.wanted.hops;
  if (sampled.empty()) return graph;
  const int64_t place = model.hops(stage) + model.hops(stage + 1);
  return place == 0 ? graph : sampled.at(place - 1);
}

State Model::run(Stage& stage, const Graph& graph, const State& state, Context& context) const {
  if (context.wanted.hops.empty()) return run_on(stage, graph, state, context);
  const size_t index = std::ranges::find(stages_, &stage, &std::shared_ptr<Stage>::get) - stages_.begin();
  if (index == 0) check_sampled_hops(*this, context);
  const Graph& own = graph_of_stage(*this, index, graph, context);
  if (hops(index) == hops(index + 1)) return run_on(stage, own, state, context);
  State with_edges = state;
  if (const auto* input = dynamic_cast<const InputStage*>(stages_.front().get()))
    with_edges.edge = input->edge_features(own);
  return run_on(stage, own, with_edges, context);
}

State Model::run_on(Stage& stage, const Graph& graph, const State& state, Context& context) const {
  if (!bfloat16_) return stage.forward(graph, state, context);
  // In a `RoundingScope` the caller knows what the next stage takes, and on the CPU graphfit's own products round.
  const bool is_guided = RoundingScope::current() != Rounding::none;
  const Bfloat16Products rounds(graph.device().type(), !is_guided || !graph.device().is_cpu());
  State next = stage.forward(graph, state, context);
  for (Tensor* tensor : {&next.node, &next.edge, &next.graph}) {
    if (tensor->defined() && !(is_guided && tensor == &next.node)) *tensor = tensor->to(at::kFloat);
  }
  for (size_t i = 0; heads_.size() > 1 && i < next.kept.size(); ++i) next.kept[i] = next.kept[i].to(at::kFloat);
  return next;
}

Outputs Model::outputs(const State& last, const Context& context) const {
  Outputs all;
  for (size_t i = 0; i < heads_.size(); ++i) {
    const ModelHead& head = heads_[i];
    const Tensor& rows = heads_.size() > 1 ? last.kept.at(i) : last.*member_for(head.level);
    if (!rows.defined()) fail("the head {} leaves nothing in State::{}.", head.name, name_of(head.level));
    const bool selects = head.level == Level::node && context.wanted.rows.defined() && !decodes_;
    all[head.name] = selects ? select_rows(rows, context.wanted.rows) : rows;
  }
  return all;
}

Tensor Model::output(const State& last, const Context& context) const {
  return outputs(last, context).at(heads_[0].name);
}

State Model::last_state(const Graph& graph, Context& context) const {
  State state;
  for (const auto& stage : stages_) state = run(*stage, graph, state, context);
  return state;
}

Tensor Model::forward(const Graph& graph, Context& context) { return output(last_state(graph, context), context); }

Outputs Model::forward_heads(const Graph& graph, Context& context) {
  return outputs(last_state(graph, context), context);
}

void Model::encode_frozen(const Graph& graph) {
  for (const auto& stage : stages_) {
    if (auto* encoder = dynamic_cast<EncoderStage*>(stage.get())) encoder->encode_frozen(graph);
  }
}

std::vector<std::vector<int32_t>> Model::write(const Graph& graph, Context& context, int64_t max_length) {
  if (!decodes_) fail("this model has no decoder to write with. Use the task node_to_sequence or graph_to_sequence.");
  const at::NoGradGuard no_gradients;
  State state;
  for (const auto& stage : std::span(stages_).first(stages_.size() - 1)) state = run(*stage, graph, state, context);
  return static_cast<Decoder&>(*stages_.back()).write(graph, state, context, max_length);
}

int64_t Model::num_parameters() const {
  int64_t count = 0;
  for (const Tensor& parameter : parameters()) count += parameter.numel();
  return count;
}

}  // namespace graphfit
