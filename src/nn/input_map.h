#pragma once

#include "graphfit/nn/stage.h"

namespace graphfit::detail {

/// The linear map with which a first layer begins, as a stage of its own. It reads the graph's features itself, so
/// sparse ones never become dense. It takes the place of input dropout too.
class InputMap final : public Stage {
 public:
  /// Null if the layer reads its input in any other way. Otherwise the layer expects mapped rows from now on.
  static std::shared_ptr<InputMap> take_from(Stage& layer, const Dims& dims, double dropout);

  InputMap(std::function<Tensor()> weight, double dropout) : weight_(std::move(weight)), dropout_(dropout) {}

  State forward(const Graph& graph, const State& state, Context& context) override;
  Reach reach() const override { return Reach::row; }

 private:
  std::function<Tensor()> weight_;  // [out, features], from the layer's parameters
  double dropout_;
};

}  // namespace graphfit::detail
