#pragma once

#include "graphfit/nn/stage.h"
#include "graphfit/ops/epilogue.h"

namespace graphfit {

/// Normalises each node over its features, then scales and shifts (Ba et al. 2016).
class LayerNorm : public Stage {
 public:
  explicit LayerNorm(int64_t width);

  State forward(const Graph& graph, const State& state, Context& context) override;
  Reach reach() const override { return Reach::row; }

 private:
  Tensor weight_;
  Tensor bias_;
};

/// Normalises each feature over the nodes of each graph, less a learnt share of their mean, then scales and shifts
/// (Cai et al. 2021).
class GraphNorm : public Stage {
 public:
  explicit GraphNorm(int64_t width);
  State forward(const Graph& graph, const State& state, Context& context) override;
  Reach reach() const override { return Reach::whole_graph; }

 private:
  Tensor weight_;
  Tensor bias_;
  Tensor mean_scale_;
};

/// Normalises each feature over the nodes of a pack, then scales and shifts (Ioffe and Szegedy 2015). Evaluation uses
/// running statistics, and so does training on fewer than two nodes, which have no variance to measure.
class BatchNorm : public Stage {
 public:
  explicit BatchNorm(int64_t width);

  State forward(const Graph& graph, const State& state, Context& context) override;
  Reach reach() const override { return Reach::whole_step; }

 private:
  Tensor weight_;
  Tensor bias_;
  Tensor running_mean_;
  Tensor running_var_;
};

/// Null for `Norm::none`.
std::shared_ptr<Stage> make_norm(Norm norm, int64_t width);

}  // namespace graphfit
