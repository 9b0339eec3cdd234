#pragma once

#include "graphfit/nn/stage.h"

namespace graphfit {

/// The heterogeneous graph transformer (Hu et al. 2020). Each type of node has its own query, key, value and output
/// maps. Each relation r turns keys and values by a matrix for each head, and has a prior:
///   a_ij = softmax over all edges into i of <q_i, k_j K_r> prior_r / sqrt(channels)
///   y_i = W_out gelu(sum_j a_ij v_j V_r) + b, and if the width stays, g y_i + (1 - g) x_i with a learnt gate g.
class Hgt : public NodeLayer {
 public:
  struct Options {
    int64_t heads = 1;

    void describe(Fields& f) { f("heads", heads, at_least(1)); }
  };

  Hgt(const Dims& dims, const Options& options);

  using NodeLayer::forward;
  Tensor forward(const Graph& graph, const Tensor& x) override;
  Reads reads() const override { return {.edge_types = true}; }

 private:
  std::shared_ptr<const GraphTypes> types_;
  int64_t heads_;
  Tensor query_;           // [types, out, in]
  Tensor query_bias_;      // [types, out]
  Tensor key_value_;       // [types, 2 out, in]
  Tensor key_value_bias_;  // [types, 2 out]
  Tensor turns_;           // [relations, 2, heads, channels, channels]: K_r and V_r
  Tensor prior_;           // [relations, heads]
  Tensor output_;          // [types, out, out]
  Tensor output_bias_;     // [types, out]
  Tensor gate_;            // [types, 1], before its sigmoid
};

}  // namespace graphfit
