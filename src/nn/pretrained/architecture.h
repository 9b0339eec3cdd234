#pragma once

#include <string>

#include "graphfit/nn/pretrained_encoder.h"
#include "io/model_files.h"

namespace graphfit {

enum class HiddenActivation { gelu, gelu_tanh, relu, silu };

/// Where a checkpoint keeps each part of a layer, without ".weight". "{}" stands for the layer's number.
struct LayerNames {
  const char* query;
  const char* key;
  const char* value;
  const char* output;
  const char* attention_norm;
  const char* gate;  ///< or null
  const char* widen;
  const char* narrow;
  const char* mlp_norm;
};

/// What a model's config.json says, in the same terms for each family.
struct Architecture {
  /// T5's kind has RMS norms before each branch, no biases, and relative positions in its attention. BERT's has layer
  /// norms after each residual, and adds a vector for each position.
  bool is_t5 = false;
  LayerNames names{};
  int64_t vocabulary = 0;
  int64_t width = 0;
  int64_t layers = 0;
  int64_t heads = 0;
  int64_t head_width = 0;
  int64_t hidden = 0;
  HiddenActivation activation = HiddenActivation::gelu;
  double epsilon = 0;
  double dropout = 0;
  double attention_dropout = 0;
  double attention_branch_dropout = 0;
  int64_t positions = 0;     ///< for T5, buckets of distance
  int64_t max_distance = 0;  ///< T5's last bucket starts here
  int64_t token_types = 0;
  std::optional<int64_t> padding{};  ///< RoBERTa counts positions from after this id
};

/// Throws `InputError`, naming the architecture, for one that is not built in.
Architecture read_architecture(const ModelFiles& files);

/// What follows the last layer.
struct Ending {
  Pooling pooling = Pooling::mean;
  bool normalizes = false;
};

/// From the options, or else from the files of a sentence-transformer.
Ending read_ending(const ModelFiles& files, const PretrainedEncoder::Options& options);

}  // namespace graphfit
