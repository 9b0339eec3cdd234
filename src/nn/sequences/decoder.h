#pragma once

#include "graphfit/nn/linear.h"
#include "graphfit/nn/model.h"
#include "nn/sequences/recurrent_layer.h"

namespace graphfit {

/// A GRU that writes a sequence from the embedding z of a node or a graph. It starts from tanh(W z), and at each token
/// reads z again beside the token before.
///
/// As a stage it scores `Context::targets` under teacher forcing. Its outputs are as `TargetKind::sequence` says.
class Decoder final : public Stage {
 public:
  Decoder(int64_t in, const DataShape& shape, const DecoderOptions& options);

  State forward(const Graph& graph, const State& state, Context& context) override;
  Reach reach() const override { return Reach::row; }

  /// For each wanted row, the likeliest token at each turn, until that is the boundary. No unknown token is written.
  std::vector<std::vector<int32_t>> write(const Graph& graph, const State& state, const Context& context,
                                          int64_t max_length);

  /// From now on, the outputs of `forward` are those tokens, as [rows, max_length] filled up with the boundary.
  void write_in_forward(int64_t max_length) { written_length_ = max_length; }

 private:
  /// [wanted rows, in]
  Tensor embeddings(const Graph& graph, const State& state, const Context& context) const;

  DataShape shape_;
  double dropout_;
  int64_t written_length_ = 0;
  Tensor table_;
  Linear start_;
  Linear condition_;
  std::shared_ptr<RecurrentLayer> gru_;
  Linear output_;
};

}  // namespace graphfit
