#pragma once

#include "graphfit/nn/linear.h"
#include "graphfit/nn/stage.h"

namespace graphfit {

/// The graph Transformer (Shi et al. 2021), in several heads:
/// y_i = W_self x_i + sum_j softmax_j(<Q x_i, K x_j + E e> / sqrt(channels)) (V x_j + E e).
class GraphTransformer : public Stage {
 public:
  struct Options {
    int64_t heads = 1;
    bool concat = true;  ///< the heads share the width; otherwise each has all of it, and they are averaged
    double dropout = 0;  ///< on the attention weights

    void describe(Fields& f) {
      f("heads", heads, at_least(1));
      f("concat", concat);
      f("dropout", dropout, at_least_and_below(0, 1));
    }
  };

  GraphTransformer(const Dims& dims, const Options& options);
  State forward(const Graph& graph, const State& state, Context& context) override;
  Reads reads() const override { return {.edge_features = true}; }

 private:
  Options options_;
  int64_t channels_;
  Linear query_;
  Linear key_;
  Linear value_;
  Linear self_;
  Linear edge_{nullptr};
};

}  // namespace graphfit
