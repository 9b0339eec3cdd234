#pragma once

// The last stages of a model. Each leaves its outputs in the member of `State` for their level.

#include "graphfit/graph/features.h"
#include "graphfit/nn/linear.h"
#include "graphfit/nn/stage.h"

namespace graphfit {

/// A linear map from node features, or from the readout and the graph's own features.
class LinearHead final : public Stage {
 public:
  LinearHead(int64_t in, const DataShape& shape);
  State forward(const Graph& graph, const State& state, Context& context) override;
  Reach reach() const override { return Reach::row; }

 private:
  DataShape shape_;
  Linear linear_;
};

/// A linear map from [x_source, x_target, x_source * x_target, the edge's own features].
class EdgeHead final : public Stage {
 public:
  EdgeHead(int64_t in, const DataShape& shape);
  State forward(const Graph& graph, const State& state, Context& context) override;
  Reach reach() const override { return Reach::whole_graph; }

 private:
  FeatureLayout layout_;
  Linear source_;
  Linear target_;
  Linear product_;
  Linear edge_{nullptr};
};

/// <x_source, x_target>, the logit of a link (Kipf and Welling 2016).
class LinkHead final : public Stage {
 public:
  State forward(const Graph& graph, const State& state, Context& context) override;
  Reach reach() const override { return Reach::whole_graph; }
};

/// Turns standard scores into the targets' own units, so that a price learns as fast as a fraction. In forecasting it
/// also gives each step of the horizon a row.
class TargetUnits final : public Stage {
 public:
  explicit TargetUnits(const DataShape& shape);
  State forward(const Graph& graph, const State& state, Context& context) override;
  Reach reach() const override { return Reach::row; }

 private:
  Tensor State::* member_;
  bool adds_last_value_;
  Tensor means_;
  Tensor deviations_;
};

}  // namespace graphfit
