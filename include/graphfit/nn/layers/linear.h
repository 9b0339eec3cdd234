#pragma once

#include "graphfit/nn/linear.h"
#include "graphfit/nn/stage.h"
#include "graphfit/ops/message_passing.h"

namespace graphfit {

/// y = W x + b, with no use of the edges.
class LinearLayer : public NodeLayer {
 public:
  explicit LinearLayer(const Dims& dims) : linear_(register_module("linear", Linear(dims.in, dims.out))) {}

  using NodeLayer::forward;
  Tensor forward(const Graph& graph, const Tensor& x) override {
    return is_input_mapped_ ? target_rows(graph, x) + linear_->bias : linear_(target_rows(graph, x));
  }
  Reach reach() const override { return Reach::row; }

 private:
  friend class detail::InputMap;

  Linear linear_;
  bool is_input_mapped_ = false;
};

}  // namespace graphfit
