#pragma once

#include <torch/nn/modules/linear.h>

#include "graphfit/nn/stage.h"
#include "graphfit/ops/message_passing.h"

namespace graphfit {

/// GraphSAGE (Hamilton et al. 2017): y_i = W_self x_i + W_neighbors reduce_j x_j + b.
class Sage : public NodeLayer {
 public:
  struct Options {
    Reduce reduce = Reduce::mean;
    void describe(Fields& f) { f("reduce", reduce); }
  };

  Sage(const Dims& dims, const Options& options);

  using NodeLayer::forward;
  Tensor forward(const Graph& graph, const Tensor& x) override;

 private:
  torch::nn::Linear self_;
  torch::nn::Linear neighbors_;
  Reduce reduce_;
};

}  // namespace graphfit
