#pragma once

#include "graphfit/nn/linear.h"
#include "graphfit/nn/model.h"

namespace graphfit {

/// [rows, layout.width()]: the numeric features, then each categorical column one-hot. A blank is all zeros.
Tensor expand_features(const Graph& graph, Level level, const FeatureLayout& layout, at::ScalarType dtype);

/// A linear map of `expand_features` that never makes the one-hot columns.
class FeatureEmbedding final : public torch::nn::Module {
 public:
  FeatureEmbedding(Level level, FeatureLayout layout, int64_t width);
  Tensor forward(const Graph& graph);

 private:
  Tensor map_numbers(const Graph& graph);

  Level level_;
  FeatureLayout layout_;
  Linear numeric_{nullptr};
  Tensor table_;  // [the categories of all columns + 1, width]; the last row is for blanks, and stays 0
};

/// Makes the first state from the graph's attributes. Nodes with no features and no encoder get a constant 1.
class InputStage final : public Stage {
 public:
  InputStage(DataShape shape, const ModelOptions& options, bool with_edges);

  /// The features take the dtype that `parameter` has when they are made, so that `Module::to` reaches them.
  void follow_dtype_of(Tensor parameter) { parameter_ = std::move(parameter); }

  /// The nodes' features are left to an `InputMap`, and get no columns here.
  void skip_nodes() { skips_nodes_ = true; }

  State forward(const Graph& graph, const State& state, Context& context) override;
  Reach reach() const override { return Reach::row; }

  /// Whether the first state is no more than rows of these numeric features.
  bool gives_only(const Tensor& features) const {
    return !skips_nodes_ && !with_edges_ && !node_embedding_ && dtype() == features.scalar_type() &&
           shape_.node.numeric == features.size(1) && shape_.node.width() == shape_.node.numeric;
  }

  /// Undefined unless a layer reads them.
  Tensor edge_features(const Graph& graph) const;

 private:
  at::ScalarType dtype() const { return parameter_.defined() ? parameter_.scalar_type() : at::kFloat; }

  DataShape shape_;
  bool with_edges_;
  bool skips_nodes_ = false;
  std::shared_ptr<FeatureEmbedding> node_embedding_;
  std::shared_ptr<FeatureEmbedding> edge_embedding_;
  Tensor parameter_;
};

}  // namespace graphfit
