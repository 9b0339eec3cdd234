#pragma once

#include "graphfit/nn/linear.h"
#include "graphfit/nn/stage.h"

namespace graphfit {

/// Simple-HGN (Lv et al. 2021): GAT whose scores also have a learnt term for each relation, with a residual.
///   a_ij = softmax over i's edges and a loop of LeakyReLU(<a, W x_i> + <b, W x_j> + e_r)
///   y_i = sum_j a_ij W x_j + W_self x_i + c
/// Unlike the paper's, it does not mix in the attention of the layer before, which a sampled hop would not have.
class SimpleHgn : public Stage {
 public:
  struct Options {
    int64_t heads = 1;
    double dropout = 0;  ///< on the attention
    double negative_slope = 0.05;

    void describe(Fields& f) {
      f("heads", heads, at_least(1));
      f("dropout", dropout, at_least_and_below(0, 1));
      f("negative_slope", negative_slope);
    }
  };

  SimpleHgn(const Dims& dims, const Options& options);

  State forward(const Graph& graph, const State& state, Context& context) override;
  Reads reads() const override { return {.edge_types = true}; }

 private:
  Options options_;
  Linear value_;
  Linear self_;
  Tensor attention_;  // [2, heads, channels]: a and b
  Tensor relation_;   // [relations + 1, heads]: e, with the loops' last
};

}  // namespace graphfit
