#pragma once

#include "graphfit/nn/linear.h"
#include "graphfit/nn/stage.h"
#include "graphfit/ops/message_passing.h"

namespace graphfit {

/// An edge-conditioned convolution (Simonovsky and Komodakis 2017; Gilmer et al. 2017):
/// y_i = W_self x_i + b + reduce_j M(e) x_j, where a two-layer MLP makes the matrix M(e).
///
/// The MLP's last map is linear, so M(e) = W_0 + sum_k h_k(e) W_k. Nodes are mapped by each W_k and edges only mix the
/// results, which takes nodes x hidden x out, in place of edges x in x out.
class EdgeConditioned : public Stage {
 public:
  struct Options {
    int64_t hidden = 16;
    Reduce reduce = Reduce::sum;

    void describe(Fields& f) {
      f("hidden", hidden, at_least(1));
      f("reduce", reduce);
      f.check(reduce == Reduce::sum || reduce == Reduce::mean, "reduce", "must be sum or mean in this layer.");
    }
  };

  EdgeConditioned(const Dims& dims, const Options& options);
  State forward(const Graph& graph, const State& state, Context& context) override;
  Reads reads() const override { return {.edge_features = true}; }

 private:
  Linear self_;
  Linear edge_;
  Tensor weight_;  // [1 + hidden, out, in]
  Reduce reduce_;
};

}  // namespace graphfit
