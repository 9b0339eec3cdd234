#pragma once

#include <torch/nn/modules/container/sequential.h>
#include <optional>

#include "graphfit/nn/linear.h"
#include "graphfit/nn/stage.h"

namespace graphfit {

/// GIN (Xu et al. 2019): y_i = MLP((1 + eps) x_i + sum_j x_j), with two linear maps in the MLP.
class Gin : public Stage {
 public:
  struct Options {
    std::optional<int64_t> hidden{};  ///< the layer's width if not given
    double eps = 0;
    bool train_eps = false;

    void describe(Fields& f) {
      f("hidden", hidden, at_least(1));
      f("eps", eps);
      f("train_eps", train_eps);
    }
  };

  Gin(const Dims& dims, const Options& options);
  State forward(const Graph& graph, const State& state, Context& context) override;

 private:
  /// The messages, and `own` times each target's own row.
  virtual Tensor summed(const Graph& graph, const State& state, double own);

  torch::nn::Sequential mlp_;
  double eps_;
  Tensor trained_eps_;
};

/// GINE (Hu et al. 2020): GIN with the messages ReLU(x_j + W e + b).
class Gine : public Gin {
 public:
  Gine(const Dims& dims, const Options& options);
  Reads reads() const override { return {.edge_features = true}; }

 private:
  Tensor summed(const Graph& graph, const State& state, double own) override;

  Linear edge_;
};

}  // namespace graphfit
