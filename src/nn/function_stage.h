#pragma once

#include <functional>

#include "graphfit/nn/stage.h"

namespace graphfit {

/// A stage with no parameters of its own.
class FunctionStage final : public Stage {
 public:
  using Change = std::function<void(const Graph&, State&)>;
  using RandomChange = std::function<void(const Graph&, State&, RandomKey)>;
  FunctionStage(Reach reach, Change change) : reach_(reach), change_(std::move(change)) {}
  FunctionStage(Reach reach, RandomChange change) : reach_(reach), random_change_(std::move(change)) {}

  State forward(const Graph& graph, const State& state, Context& context) override {
    State next = state;
    change_ ? change_(graph, next) : random_change_(graph, next, context.key(*this));
    return next;
  }
  Reach reach() const override { return reach_; }

 private:
  Reach reach_;
  Change change_;
  RandomChange random_change_;
};

}  // namespace graphfit
