#pragma once

// The small stages that `Model` puts around and between layers.

#include <torch/nn/modules/linear.h>

#include "graphfit/graph/features.h"
#include "graphfit/nn/stage.h"

namespace graphfit {

/// Makes the first state from the graph's attributes. Data with no node features gets a constant 1.
class InputStage final : public Stage {
 public:
  InputStage(DataShape shape, bool with_edges) : shape_(std::move(shape)), with_edges_(with_edges) {}

  /// The features take the dtype that `parameter` has when they are made, so that `Module::to` reaches them.
  void follow_dtype_of(Tensor parameter) { parameter_ = std::move(parameter); }

  State forward(const Graph& graph, const State& state, Context& context) override;
  Reach reach() const override { return Reach::row; }

 private:
  DataShape shape_;
  bool with_edges_;
  Tensor parameter_;
};

/// A linear map from node features, or from the readout and the graph's own features, to the outputs.
class HeadStage final : public Stage {
 public:
  HeadStage(int64_t in, const DataShape& shape);

  State forward(const Graph& graph, const State& state, Context& context) override;
  Reach reach() const override { return Reach::row; }

 private:
  DataShape shape_;
  torch::nn::Linear linear_;
};

class ReluStage final : public Stage {
 public:
  State forward(const Graph& /*graph*/, const State& state, Context& /*context*/) override {
    return state.with_node(state.node.relu());
  }
  Reach reach() const override { return Reach::row; }
};

class KeepSkipStage final : public Stage {
 public:
  State forward(const Graph& graph, const State& state, Context& context) override;
  Reach reach() const override { return Reach::row; }
};

class AddSkipStage final : public Stage {
 public:
  State forward(const Graph& graph, const State& state, Context& context) override;
  Reach reach() const override { return Reach::row; }
};

}  // namespace graphfit
