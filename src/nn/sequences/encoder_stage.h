#pragma once

#include "graphfit/nn/model.h"
#include "nn/sequences/embedding_cache.h"

namespace graphfit {

/// Runs an encoder over one column of sequences, a chunk at a time, and puts the result after the other node features.
/// An empty sequence gives zeros.
class EncoderStage final : public Stage {
 public:
  EncoderStage(const EncoderOptions& options, const SequenceShape& shape, std::string column);

  State forward(const Graph& graph, const State& state, Context& context) override;
  Reach reach() const override { return Reach::row; }

  Encoder& encoder() const { return *encoder_; }
  int64_t width() const { return width_; }
  /// If so, it runs only for texts that are not in its cache.
  bool is_frozen() const { return encoder_->frozen().links == encoder_->links().size(); }
  /// See `Model::encode_frozen`.
  void encode_frozen(const Graph& graph);

 private:
  class Pass;

  std::shared_ptr<Encoder> encoder_;
  std::string column_;
  int64_t width_;
  double word_dropout_;
  Tensor fingerprint_;  // of the frozen links, as it was when the model's weights were saved
  std::optional<EmbeddingCache> cache_;
};

inline bool holds_only_nodes(const State& state) {
  return state.kept.empty() && !state.edge.defined() && !state.graph.defined() && !state.initial.defined();
}

}  // namespace graphfit
