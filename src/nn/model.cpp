#include "graphfit/nn/model.h"

#include "core/fail.h"
#include "core/generator_guard.h"
#include "graphfit/nn/dropout.h"
#include "graphfit/nn/norms.h"
#include "nn/glue.h"

namespace graphfit {
namespace {

struct PlacedLayer {
  std::shared_ptr<Stage> stage;
  Dims dims;
};

std::vector<PlacedLayer> make_layers(const ModelOptions& options, const DataShape& shape) {
  std::vector<PlacedLayer> layers;
  int64_t width = std::max<int64_t>(shape.node.width(), 1);
  for (const LayerOptions& layer : options.layers) {
    for (int64_t copy = 0; copy < layer.repeat; ++copy) {
      const Dims dims{width, layer.width.value_or(shape.outputs), shape.edge.width(), std::ssize(layers)};
      layers.push_back({layer.type.make(dims), dims});
      width = dims.out;
    }
  }
  return layers;
}

}  // namespace

void LayerOptions::describe(Fields& f) {
  type.describe(f);
  f("width", width, between(1, 1 << 20));
  f("repeat", repeat, between(1, 10000));
  f.check(width || repeat == 1, "repeat", "needs a width: a layer without one maps to the outputs, so it comes once.");
}

void ModelOptions::describe(Fields& f) {
  f("layers", layers);
  f("norm", norm);
  f("residual", residual);
  f("dropout", dropout, at_least_and_below(0, 1));
  f("input_dropout", input_dropout, at_least_and_below(0, 1));
  f("readout", readout);
  for (size_t i = 0; i + 1 < layers.size(); ++i) {
    f.check(layers[i].width.has_value(), f.field().member("layers").item(i),
            "needs a width. Only the last layer may have none.");
  }
}

Model::Model(const ModelOptions& options, const DataShape& shape, uint64_t seed) : output_level_(shape.output_level) {
  check_options(options, "model");
  const GeneratorGuard restores_generator(at::kCPU);
  restores_generator.reseed(RandomKey(seed).with("weights").bits());

  const std::vector<PlacedLayer> layers = make_layers(options, shape);
  const bool has_head = layers.empty() || options.layers.back().width.has_value();
  const bool reads_edges =
      std::ranges::any_of(layers, [](const PlacedLayer& layer) { return layer.stage->reads_edge_features(); });
  if (shape.edge.width() > 0 && !reads_edges) {
    warn(
        "the data has edge features, but no layer of this model reads them. To say so, list data.features without "
        "them.");
  }
  if (shape.graph.width() > 0 && !has_head) {
    warn("the data has graph features, which only a head reads. Give the last layer a width, so that there is one.");
  }

  const auto input = std::make_shared<InputStage>(shape, reads_edges);
  add_stage("input", input);
  if (options.input_dropout > 0) add_stage("input_dropout", std::make_shared<Dropout>(options.input_dropout));
  for (const auto& [stage, dims] : layers) {
    if (has_head || stage != layers.back().stage) {
      add_hidden_layer(stage, dims, options);
    } else {
      add_stage(fmt::format("layer{}", dims.depth), stage);
    }
  }
  int64_t width = layers.empty() ? std::max<int64_t>(shape.node.width(), 1) : layers.back().dims.out;
  if (shape.output_level == Level::graph) {
    const auto pooling = options.readout.make({width, width, shape.edge.width(), std::ssize(layers)});
    add_stage("readout", pooling);
    width = pooling->width(width);
    if (!has_head && width != shape.outputs)
      fail("model: this readout changes the width, so the last layer needs a width.");
  }
  if (has_head) add_stage("head", std::make_shared<HeadStage>(width, shape));
  if (const auto all = parameters(); !all.empty()) input->follow_dtype_of(all.front());
  assign_paths(*this);
}

void Model::add_stage(const std::string& name, std::shared_ptr<Stage> stage) {
  stages_.push_back(register_module(name, std::move(stage)));
}

void Model::add_hidden_layer(std::shared_ptr<Stage> layer, const Dims& dims, const ModelOptions& options) {
  const auto add = [&](std::string_view name, std::shared_ptr<Stage> stage) {
    add_stage(fmt::format("{}{}", name, dims.depth), std::move(stage));
  };
  const bool residual = options.residual && dims.in == dims.out;
  if (residual) add("skip", std::make_shared<KeepSkipStage>());
  add("layer", std::move(layer));
  if (options.norm == Norm::layer) add("norm", std::make_shared<LayerNorm>(dims.out));
  if (options.norm == Norm::batch) add("norm", std::make_shared<BatchNorm>(dims.out));
  add("relu", std::make_shared<ReluStage>());
  if (options.dropout > 0) add("dropout", std::make_shared<Dropout>(options.dropout));
  if (residual) add("residual", std::make_shared<AddSkipStage>());
}

Tensor Model::forward(const Graph& graph, Context& context) {
  State state;
  for (const auto& stage : stages_) state = stage->forward(graph, state, context);
  return output(state);
}

int64_t Model::parameter_count() const {
  int64_t count = 0;
  for (const Tensor& parameter : parameters()) count += parameter.numel();
  return count;
}

}  // namespace graphfit
