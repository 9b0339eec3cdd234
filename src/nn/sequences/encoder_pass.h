#pragma once

#include "nn/sequences/embedding_cache.h"
#include "nn/sequences/encoder_stage.h"
#include "nn/sequences/token_graph.h"
#include "ops/rounding.h"

namespace graphfit {

/// One pack's sequences, with all that is needed to encode any chunk of them again. Each result is [nodes, width].
class EncoderStage::Pass {
 public:
  Pass(EncoderStage& stage, const Graph& graph, const Context& context, at::TensorOptions options);

  /// With the graph that backward needs.
  Tensor encode_keeping();
  /// With none, so that only one chunk is ever in memory.
  Tensor encode_forgetting();
  /// Adds to the parameters' gradients what follows from the gradient of that result.
  void encode_backward(const Tensor& gradient);
  /// Whether an outside encoder has drawn from LibTorch's generator. If it will run again, it was given numbers that
  /// repeat, and the generator was put back.
  bool has_drawn() const { return has_drawn_; }

  /// Encodes what the cache lacks.
  void fill(EmbeddingCache& cache);
  Tensor look_up(EmbeddingCache& cache);

 private:
  using Chunk = std::span<const SequenceRow>;

  std::vector<Chunk> chunks_to_run() const;
  std::string_view bytes_of_tokens(const SequenceRow& sequence) const;
  Tensor rows_of(Chunk chunk) const;
  /// The chunk's tokens, and its state after the frozen links.
  std::pair<Graph, State> start(Chunk chunk);
  /// Runs the links from `first` to before `end`.
  State run(Chunk chunk, const Graph& tokens, State state, size_t first, size_t end);
  Tensor encode(Chunk chunk);
  void retrace(Chunk chunk, Tensor gradient);
  const std::vector<std::shared_ptr<Stage>>& links() const { return stage_.encoder_->links(); }
  size_t first_learning() const { return stage_.encoder_->frozen().links; }

  EncoderStage& stage_;
  Context context_;
  at::TensorOptions options_;
  bool rounds_;
  Rounding rounding_;
  Tensor pool_;
  std::vector<SequenceRow> sequences_;
  std::vector<Chunk> chunks_;
  bool has_drawn_ = false;
};

}  // namespace graphfit
