#pragma once

#include "graphfit/nn/stage.h"

namespace graphfit {

/// GCNII (Chen et al. 2020): s = (1 - alpha) P x + alpha x_initial, and y = (1 - beta) s + beta s W, with the P of
/// `gcn_spmm`. beta is log(1 + theta / l), where l is `Dims::depth`, and at least 1.
class GcnII : public Stage {
 public:
  struct Options {
    double alpha = 0.1;
    double theta = 0.5;

    void describe(Fields& f) {
      f("alpha", alpha, between(0, 1));
      f("theta", theta, at_least(0));
    }
  };

  GcnII(const Dims& dims, const Options& options);
  State forward(const Graph& graph, const State& state, Context& context) override;
  Reads reads() const override { return {.edge_weights = true, .initial = true}; }

 private:
  double alpha_;
  double beta_;
  Tensor weight_;  // [in, in]
};

}  // namespace graphfit
