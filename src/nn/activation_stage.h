#pragma once

#include "graphfit/nn/activation.h"
#include "graphfit/nn/stage.h"

namespace graphfit {

class ActivationStage final : public Stage {
 public:
  explicit ActivationStage(Activation kind) : kind_(kind) {}

  State forward(const Graph& /*graph*/, const State& state, Context& /*context*/) override {
    return state.with_node(activate(state.node, kind_));
  }
  Reach reach() const override { return Reach::row; }

 private:
  Activation kind_;
};

}  // namespace graphfit
