#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "graphfit/graph/features.h"
#include "graphfit/nn/activation.h"
#include "graphfit/nn/encoder.h"
#include "graphfit/nn/model_parts.h"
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

/// One entry of `model.encoder`.
struct EncoderOptions {
  Recipe<Encoder> type{};
  SequenceOptions sequence{};
  std::optional<int64_t> width{};  ///< 64, or a pretrained model's own
  double word_dropout = 0;         ///< the share of tokens that count as unknown in training

  void describe(Fields& f);
};

/// `model.decoder`, the head of a task whose targets are sequences.
struct DecoderOptions {
  SequenceOptions sequence{};  ///< `data.target` names the column
  int64_t width = 128;
  double dropout = 0;  ///< before the output layer

  void describe(Fields& f);
};

/// How the outputs of all layers are joined for the head (Xu et al. 2018).
enum class JumpingKnowledge { none, concat, max, sum };
std::vector<std::string> enum_names(JumpingKnowledge);

/// How a task that ranks scores a source s, a relation r and a target t: s . t; the sum of s r t (Yang et al. 2015);
/// the real part of the sum of s r conj(t) (Trouillon et al. 2016); or -|s r - t|^2 with |r| = 1 (Sun et al. 2019).
enum class LinkScore { dot, distmult, complex, rotate };
std::vector<std::string> enum_names(LinkScore);

/// The `model` section of a config.
struct ModelOptions {
  std::vector<LayerOptions> layers{};
  Norm norm = Norm::none;
  Activation activation = Activation::relu;
  bool residual = false;         ///< around each layer that keeps its width
  bool bare_last_layer = false;  ///< no norm, activation, dropout or residual comes between it and the head
  double dropout = 0;
  double input_dropout = 0;
  Recipe<Readout> readout = recipe<SumReadout>("sum");
  JumpingKnowledge jumping_knowledge = JumpingKnowledge::none;
  bool virtual_node = false;  ///< between layers, a state of each graph reads all its nodes and is added to them
  /// The width of a learnt vector for each category, in place of one-hot. A row's columns are summed.
  std::optional<int64_t> embedding{};
  std::optional<int64_t> edge_embedding{};
  std::vector<EncoderOptions> encoder{};  ///< their results follow the other node features
  std::optional<DecoderOptions> decoder{};
  /// No key. If it is set, it gives the stages in place of all the above.
  std::function<ModelParts(const DataShape&)> assemble{};

  // For tasks that rank.
  std::optional<LinkScore> score{};  ///< by default `dot` for pairs and `complex` for triples
  /// Weighs the size of a training link's vectors in its loss: their squares, or under `distmult` and `complex`, their
  /// cubes (Lacroix et al. 2018).
  double penalty = 0;

  void describe(Fields& f);
};

/// A flat list of stages, so that an executor can measure, chunk or recompute between any two.
class Model : public torch::nn::Module {
 public:
  explicit Model(const ModelParts& parts);
  /// Input, encoders, then for each layer [layer, norm, activation, dropout], then the readout and a linear head.
  /// `seed` decides the initial weights. LibTorch's global generator is left as it was.
  Model(const ModelOptions& options, const DataShape& shape, uint64_t seed = 0);

  /// Of the first head: [nodes, edges or graphs, outputs], or only the rows of `context.wanted`.
  Tensor forward(const Graph& graph, Context& context);
  Outputs forward_heads(const Graph& graph, Context& context);
  const std::vector<ModelHead>& heads() const { return heads_; }

  /// Calling `run` on each of these from an empty state, and then `output`, is `forward`.
  const std::vector<std::shared_ptr<Stage>>& stages() const { return stages_; }
  State run(Stage& stage, const Graph& graph, const State& state, Context& context) const;
  Tensor output(const State& last, const Context& context) const;
  Outputs outputs(const State& last, const Context& context) const;
  /// How many of the stages before a given one read one hop.
  int64_t hops(size_t end = SIZE_MAX) const;

  /// Has frozen encoders work through all of a graph's texts that are not yet in their cache, which is faster than a
  /// pack at a time. Throws `InputError` if loaded weights were trained on top of other frozen ones.
  void encode_frozen(const Graph& graph);

  /// With a decoder: the tokens that it writes greedily for each graph or wanted node. Call `eval` first.
  std::vector<std::vector<int32_t>> write(const Graph& graph, Context& context, int64_t max_length);

  /// Dense products then take and give bfloat16, as under PyTorch's autocast. Weights and sums stay float32, and so
  /// does what passes between stages, except that an `Executor` keeps wide rows in bfloat16 between built-in ones.
  void set_bfloat16(bool enabled) { bfloat16_ = enabled; }
  bool is_bfloat16() const { return bfloat16_; }

  int64_t num_parameters() const;

 private:
  friend class ModelEnding;
  friend size_t first_head_stage(const Model& model);

  void add(const NamedStage& named);
  State last_state(const Graph& graph, Context& context) const;
  State run_on(Stage& stage, const Graph& graph, const State& state, Context& context) const;

  std::vector<std::shared_ptr<Stage>> stages_;
  size_t first_head_stage_ = 0;
  std::pair<int64_t, int64_t> output_layer_stages_{};  // of a last layer that maps to the outputs itself
  std::vector<ModelHead> heads_;
  bool decodes_ = false;
  bool bfloat16_ = false;
};

/// Parameters by name. The tensors are the module's own, not copies.
TensorMap parameters_of(const torch::nn::Module& module);

/// The same with the buffers.
TensorMap weights_of(const torch::nn::Module& module);

/// Copies `weights` into the module. Throws `InputError` unless names and shapes match exactly.
void load_weights(torch::nn::Module& module, const TensorMap& weights);

}  // namespace graphfit
