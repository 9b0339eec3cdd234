#pragma once

#include <torch/nn/modules/linear.h>

#include "graphfit/nn/stage.h"

namespace graphfit {

/// Multi-head attention within each graph. Graphs of one size go through LibTorch's fused attention together, so
/// nothing is padded, and no tensor of nodes x nodes is kept.
class WholeGraphAttention final : public NodeLayer {
 public:
  WholeGraphAttention(int64_t width, int64_t heads);

  using NodeLayer::forward;
  Tensor forward(const Graph& graph, const Tensor& x) override;
  Reach reach() const override { return Reach::whole_graph; }

 private:
  int64_t heads_;
  int64_t channels_;
  torch::nn::Linear input_;  // to queries, keys and values
  torch::nn::Linear output_;
};

}  // namespace graphfit
