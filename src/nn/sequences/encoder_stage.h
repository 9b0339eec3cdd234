#pragma once

#include "graphfit/nn/model.h"
#include "nn/sequences/token_graph.h"

namespace graphfit {

/// Runs an encoder over one column of sequences, a chunk at a time, and puts the result after the other node features.
/// An empty sequence gives zeros.
class EncoderStage final : public Stage {
 public:
  EncoderStage(const EncoderOptions& options, const SequenceShape& shape, std::string column);

  State forward(const Graph& graph, const State& state, Context& context) override;
  Reach reach() const override { return Reach::row; }

 private:
  /// One pack's sequences, with all that is needed to encode any chunk of them again.
  class Pass;

  std::shared_ptr<Encoder> encoder_;
  std::string column_;
  int64_t width_;
  double word_dropout_;
};

}  // namespace graphfit
