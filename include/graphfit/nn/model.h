#pragma once

#include <filesystem>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "graphfit/graph/features.h"
#include "graphfit/nn/readout.h"
#include "graphfit/nn/stage.h"
#include "graphfit/ops/epilogue.h"

namespace graphfit {

/// One entry of `model.layers`.
struct LayerOptions {
  Recipe<Stage> type{};
  std::optional<int64_t> width{};  ///< without it, the last layer maps to the outputs itself
  int64_t repeat = 1;

  void describe(Fields& f);
};

/// The `model` section of a config.
struct ModelOptions {
  std::vector<LayerOptions> layers{};
  Norm norm = Norm::none;
  bool residual = false;  ///< around each layer that keeps its width
  double dropout = 0;
  double input_dropout = 0;
  Recipe<Readout> readout = recipe<SumReadout>("sum");

  void describe(Fields& f);
};

/// A flat list of stages: input, then for each layer [layer, norm, ReLU, dropout], then the readout and a linear head.
/// It is flat so that an executor can measure, chunk or recompute between any two stages.
class Model : public torch::nn::Module {
 public:
  /// `seed` decides the initial weights. LibTorch's global generator is left as it was.
  Model(const ModelOptions& options, const DataShape& shape, uint64_t seed = 0);

  /// [nodes or graphs, outputs]
  Tensor forward(const Graph& graph, Context& context);

  /// Running these in order from an empty state, and taking `output` of the last state, is `forward`.
  const std::vector<std::shared_ptr<Stage>>& stages() const { return stages_; }
  Tensor output(const State& last) const { return output_level_ == Level::graph ? last.graph : last.node; }

  int64_t parameter_count() const;

 private:
  void add_stage(const std::string& name, std::shared_ptr<Stage> stage);
  void add_hidden_layer(std::shared_ptr<Stage> layer, const Dims& dims, const ModelOptions& options);

  std::vector<std::shared_ptr<Stage>> stages_;
  Level output_level_;
};

/// Parameters and buffers by name. The tensors are the module's own, not copies.
TensorMap weights_of(const torch::nn::Module& module);
/// Copies `weights` into the module. Throws `InputError` unless names and shapes match exactly.
void load_weights(torch::nn::Module& module, const TensorMap& weights);

}  // namespace graphfit
