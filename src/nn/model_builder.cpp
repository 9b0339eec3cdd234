#include "nn/model_builder.h"

#include <ranges>
#include <set>

#include "core/fail.h"
#include "core/generator_guard.h"
#include "graphfit/nn/chain.h"
#include "graphfit/nn/dropout.h"
#include "graphfit/nn/norms.h"
#include "nn/activation_stage.h"
#include "nn/function_stage.h"
#include "nn/heads.h"
#include "nn/input.h"
#include "nn/input_map.h"
#include "nn/pieces.h"
#include "nn/ranking/ranking_head.h"
#include "nn/residual.h"
#include "nn/sequences/decoder.h"
#include "nn/sequences/encoder_stage.h"
#include "nn/typed/over_types.h"
#include "nn/typed/typed_input.h"
#include "nn/virtual_node.h"

namespace graphfit {
namespace {

constexpr int64_t usual_table_width = 64;

class ModelBuilder {
 public:
  ModelBuilder(const ModelOptions& options, const DataShape& shape, std::vector<HeadOrder> heads)
      : options_(options), shape_(shape), heads_(std::move(heads)) {}

  ModelParts build() &&;

 private:
  struct Layer {
    std::string type;
    std::shared_ptr<Stage> stage;
    Dims dims;
    const Recipe<Stage>* recipe;
  };

  void check_ends() const;
  void make_layers();
  void make_layers_over_types();
  void warn_of_unread_data() const;
  void warn_of_idle_options() const;
  bool any_layer(bool Reads::* reads) const;

  /// Null unless the features are sparse, and the first layer can leave them so.
  std::shared_ptr<Stage> take_first_map();
  void add_input();
  void add_hidden_layer(const Layer& layer);
  /// Whether the layer at `depth` is the first to read `State::initial`.
  bool starts_initial(int64_t depth) const;
  void keep_initial_for(int64_t depth);
  void join_layers();
  void add_head(const HeadOrder& order);

  void add(const std::string& name, const std::shared_ptr<Stage>& stage);
  void add(const std::string& name, FunctionStage::Change change_of_rows);

  const ModelOptions& options_;
  const DataShape& shape_;
  std::vector<HeadOrder> heads_;
  ModelParts parts_;
  bool has_head_ = shape_.ranking || options_.layers.empty() || options_.layers.back().width.has_value();
  // What comes straight before the outputs, or before a dot product, gets no activation.
  bool ends_bare_ = !has_head_ || shape_.scores_links || options_.bare_last_layer;
  std::vector<std::shared_ptr<EncoderStage>> encoders_;
  std::shared_ptr<IdInput> ids_;
  std::vector<Layer> layers_;
  int64_t input_width_ = options_.embedding.value_or(
      !shape_.types && !shape_.ranking
          ? shape_.node.width()
          : (options_.layers.empty() ? std::nullopt : options_.layers[0].width).value_or(usual_table_width));
  int64_t width_ = 0;
};

ModelParts ModelBuilder::build() && {
  check_ends();
  make_layers();
  if (shape_.types) make_layers_over_types();
  warn_of_unread_data();
  warn_of_idle_options();
  add_input();
  for (const Layer& layer : layers_) {
    if (&layer != &layers_.back() || !ends_bare_) {
      add_hidden_layer(layer);
    } else {
      add(fmt::format("layer{}", layer.dims.depth), layer.stage);
      if (!has_head_) parts_.output_layer = parts_.trunk.back().name;
    }
  }
  if (options_.jumping_knowledge != JumpingKnowledge::none) join_layers();
  for (const HeadOrder& head : heads_) add_head(head);
  return std::move(parts_);
}

void ModelBuilder::check_ends() const {
  if (options_.encoder.size() != shape_.sequences.size()) {
    fail("the model has {} encoders, but the data was prepared for {}. List their columns in DataOptions::sequences.",
         options_.encoder.size(), shape_.sequences.size());
  }
  if (options_.decoder && !shape_.decodes)
    fail("model.decoder: is for the tasks node_to_sequence and graph_to_sequence. Remove it, or change the task.");
  if (heads_.size() > 1 && !has_head_) fail("model.layers: the last layer needs a width, since all heads read it.");
  if (shape_.decodes && !has_head_) fail("model.layers: the last layer needs a width, since the decoder reads it.");
  if (shape_.output_level == Level::edge && !has_head_)
    fail("model.layers: the last layer needs a width, since a task on edges combines the embeddings of their ends.");
  if (!shape_.ranking && (options_.score || options_.penalty > 0))
    fail("model.{}: is for recommendation and triple_completion. Remove it, or change the task.",
         options_.score ? "score" : "penalty");
  if (shape_.scores_links && !shape_.ranking && options_.layers.empty() && !options_.embedding &&
      options_.encoder.empty())
    fail("model.layers: link prediction needs a layer. For a model that ignores the edges, use the type linear.");
}

void ModelBuilder::make_layers() {
  width_ = input_width_;
  for (size_t i = 0; i < options_.encoder.size(); ++i) {
    encoders_.push_back(
        std::make_shared<EncoderStage>(options_.encoder[i], shape_.sequences[i], attribute::sequence(i)));
    width_ += encoders_.back()->width();
  }
  width_ = std::max<int64_t>(width_, 1);
  if (options_.edge_embedding && shape_.edge.width() == 0)
    fail("model.edge_embedding: this data has no edge features to embed. Remove the key.");
  int64_t edge_width = options_.edge_embedding.value_or(shape_.edge.width());
  for (const LayerOptions& layer : options_.layers) {
    for (int64_t copy = 0; copy < layer.repeat; ++copy) {
      const Dims dims{width_,           layer.width.value_or(shape_.ranking ? width_ : shape_.outputs * shape_.horizon),
                      edge_width,       std::ssize(layers_),
                      shape_.relations, shape_.mean_log_degree};
      try {
        layers_.push_back({layer.type.name(), layer.type.make(dims), dims, &layer.type});
      } catch (const InputError& error) {
        if (layer.width || shape_.ranking) throw;
        fail("{}\nThis layer has no width, so it gets that of the outputs, which is {}.", error.what(), dims.out);
      }
      width_ = dims.out;
      edge_width = layers_.back().stage->edge_width(edge_width);
    }
  }
}

void ModelBuilder::make_layers_over_types() {
  // Statistics read all rows, so then none may be left out.
  bool reads_all = options_.virtual_node || (options_.norm != Norm::none && options_.norm != Norm::layer);
  int64_t hops_after = 0;
  for (Layer& layer : std::views::reverse(layers_)) {
    layer.dims.types = reads_all ? shape_.types : shape_.types->before_hops(hops_after);
    for (const auto& link : flattened(layer.stage)) {
      hops_after += link->reach() == Reach::one_hop ? 1 : 0;
      reads_all = reads_all || link->reach() > Reach::one_hop;
    }
    layer.stage = over_types(*layer.recipe, std::move(layer.stage), layer.dims);
  }
}

bool ModelBuilder::any_layer(bool Reads::* reads) const {
  return std::ranges::any_of(layers_, [&](const Layer& layer) { return layer.stage->reads().*reads; });
}

void ModelBuilder::warn_of_unread_data() const {
  const auto warn_unless_read = [&](bool is_given, bool Reads::* reads, std::string_view what,
                                    std::string_view readers) {
    std::set<std::string> ignoring;
    for (const Layer& layer : layers_) {
      if (layer.stage->reach() != Reach::row && !(layer.stage->reads().*reads)) ignoring.insert(layer.type);
    }
    if (!is_given || ignoring.empty()) return;
    warn(fmt::format("{} cannot use the data's {}, unlike {}. If that is meant, list data.features without them.",
                     fmt::join(ignoring, " and "), what, readers));
  };
  const bool head_reads_edges = shape_.output_level == Level::edge && !shape_.scores_links;
  warn_unless_read(shape_.edge.width() > 0 && !head_reads_edges, &Reads::edge_features, "edge features",
                   "gine, gat, gatv2, transformer, gated_gcn, pna and edge_conditioned");
  warn_unless_read(shape_.has_edge_weights, &Reads::edge_weights, "edge weights", "gcn, sgc, appnp, gcnii and cheb");
  warn_unless_read(shape_.relations > 1 && !shape_.types, &Reads::edge_types, "edge types", "rgcn, hgt and simple_hgn");
  if (shape_.graph.width() > 0 && !has_head_)
    warn("the data has graph features, which only a head reads. Give the last layer a width, so that there is one.");
}

void ModelBuilder::warn_of_idle_options() const {
  const auto hidden = std::span(layers_).first(layers_.size() - (layers_.empty() || !ends_bare_ ? 0 : 1));
  if (options_.residual &&
      std::ranges::none_of(hidden, [](const Layer& layer) { return layer.dims.in == layer.dims.out; }))
    warn("model.residual does nothing, since no hidden layer keeps its width.");
  if (options_.virtual_node && layers_.size() < 2)
    warn("model.virtual_node does nothing, since it acts between two layers.");
  if (options_.readout.name() != ModelOptions().readout.name() && shape_.output_level != Level::graph)
    warn("model.readout does nothing, since the task is not on graphs.");
}

std::shared_ptr<Stage> ModelBuilder::take_first_map() {
  if (!shape_.node.is_sparse || options_.embedding) return nullptr;
  if (shape_.node.categories.empty() && encoders_.empty() && !layers_.empty() && !starts_initial(0)) {
    if (auto map = detail::InputMap::take_from(*layers_[0].stage, layers_[0].dims, options_.input_dropout)) return map;
  }
  warn(
      "this model makes the data's sparse features dense, which costs time and memory. model.embedding reads them as "
      "they are, and so does a first layer of gcn, sage, gat or linear.");
  return nullptr;
}

void ModelBuilder::add_input() {
  if (shape_.types) {
    add("input", std::make_shared<TypedInput>(shape_.types, input_width_));
  } else if (shape_.ranking) {
    ids_ = std::make_shared<IdInput>(shape_, input_width_, layers_.empty() && encoders_.empty());
    add("input", ids_);
  } else {
    const auto input = std::make_shared<InputStage>(shape_, options_, any_layer(&Reads::edge_features));
    add("input", input);
    if (const auto map = take_first_map()) {
      input->skip_nodes();
      return add("input_dropout", map);  // under this name it draws the same masks
    }
  }
  for (size_t i = 0; i < encoders_.size(); ++i) add(fmt::format("encoder{}", i), encoders_[i]);
  keep_initial_for(0);
  if (options_.input_dropout > 0) add("input_dropout", std::make_shared<Dropout>(options_.input_dropout));
}

void ModelBuilder::add_hidden_layer(const Layer& layer) {
  const Dims& dims = layer.dims;
  const auto numbered = [&](std::string_view name) { return fmt::format("{}{}", name, dims.depth); };
  const bool is_last = &layer == &layers_.back();
  const bool residual = options_.residual && dims.in == dims.out;

  if (residual) add(numbered("skip"), keep_nodes);
  add(numbered("layer"), layer.stage);
  // Norm, ReLU and dropout are one pass, unless something has to come between them.
  const bool is_relu = options_.activation == Activation::relu;
  const bool may_join_dropout = (is_relu || options_.activation == Activation::none) && !starts_initial(dims.depth + 1);
  const NormTail tail{is_relu, may_join_dropout ? options_.dropout : 0};
  if (options_.norm != Norm::none) {
    add(numbered("norm"), make_norm(options_.norm, dims.out, tail));
  } else if (tail.dropout > 0) {
    add(numbered("dropout"), std::make_shared<Dropout>(tail.dropout, tail.relu));
  }
  const bool is_activated = is_relu && (options_.norm != Norm::none || tail.dropout > 0);
  if (options_.activation != Activation::none && !is_activated)
    add(numbered("activation"), std::make_shared<ActivationStage>(options_.activation));
  keep_initial_for(dims.depth + 1);
  if (options_.dropout > tail.dropout) add(numbered("dropout"), std::make_shared<Dropout>(options_.dropout));
  if (residual) add(numbered("residual"), add_kept);
  if (is_last) return;
  if (options_.jumping_knowledge != JumpingKnowledge::none) add(numbered("keep"), keep_nodes);
  if (options_.virtual_node) add(numbered("virtual"), std::make_shared<VirtualNode>(dims.out));
}

bool ModelBuilder::starts_initial(int64_t depth) const {
  const auto first = std::ranges::find_if(layers_, [](const Layer& layer) { return layer.stage->reads().initial; });
  return first != layers_.end() && first->dims.depth == depth;
}

void ModelBuilder::keep_initial_for(int64_t depth) {
  if (!starts_initial(depth)) return;
  add(depth == 0 ? "input_initial" : fmt::format("initial{}", depth - 1),
      [](const Graph& /*graph*/, State& state) { state.initial = state.node; });
}

void ModelBuilder::join_layers() {
  const JumpingKnowledge mode = options_.jumping_knowledge;
  add("join", [mode](const Graph& graph, State& state) {
    std::vector<Tensor> outputs = std::exchange(state.kept, {});
    for (Tensor& output : outputs) output = target_rows(graph, output);
    if (mode == JumpingKnowledge::concat) {
      outputs.push_back(state.node);
      state.node = at::cat(outputs, 1);
      return;
    }
    for (const Tensor& output : outputs)
      state.node = mode == JumpingKnowledge::sum ? state.node + output : at::maximum(state.node, output);
  });
  if (mode != JumpingKnowledge::concat) return;
  for (const Layer& layer : std::span(layers_).first(layers_.size() - 1)) width_ += layer.dims.out;
}

void ModelBuilder::add_head(const HeadOrder& order) {
  ModelHead& head = parts_.heads.emplace_back(ModelHead{order.name, order.shape.output_level});
  int64_t width = width_;
  if (head.level == Level::graph) {
    const auto pooling = options_.readout.make({.in = width, .out = width, .depth = std::ssize(layers_)});
    (heads_.size() > 1 ? head.stages : parts_.trunk).push_back({"readout", pooling});
    width = pooling->width(width);
    if (!has_head_ && width != shape_.outputs)
      fail("model.readout: {} changes the width, so the last layer needs a width.", options_.readout.name());
  }
  if (shape_.decodes) {
    head.stages.push_back(
        {"decoder", std::make_shared<Decoder>(width, shape_, options_.decoder.value_or(DecoderOptions()))});
  } else if (shape_.ranking) {
    head.stages.push_back({"head", std::make_shared<RankingHead>(options_, *shape_.ranking, width, ids_)});
  } else if (has_head_) {
    std::ranges::copy(order.make(width, order.shape), std::back_inserter(head.stages));
  } else if (!shape_.output_means.empty()) {
    head.stages.push_back({"units", std::make_shared<TargetUnits>(shape_)});
  }
}

void ModelBuilder::add(const std::string& name, const std::shared_ptr<Stage>& stage) {
  parts_.trunk.push_back({name, stage});
}

void ModelBuilder::add(const std::string& name, FunctionStage::Change change_of_rows) {
  add(name, std::make_shared<FunctionStage>(Reach::row, std::move(change_of_rows)));
}

}  // namespace

ModelParts build_parts(const ModelOptions& options, const DataShape& shape, uint64_t seed,
                       std::vector<HeadOrder> heads) {
  check_options(options, "model");
  const GeneratorGuard restores_generator(at::kCPU);
  restores_generator.reseed(RandomKey(seed).with("weights").bits());
  if (options.assemble && shape.ranking)
    fail("model: a task that ranks takes its stages from model.layers, which may be your own.");
  if (options.assemble) return options.assemble(shape);
  if (heads.empty()) heads.push_back({.shape = shape});
  return ModelBuilder(options, shape, std::move(heads)).build();
}

}  // namespace graphfit
