#pragma once

#include <graphfit/graphfit.h>

/// EdgeConv (Wang et al. 2019): y_i = reduce_j MLP([x_i, x_j - x_i]).
class EdgeConv : public graphfit::NodeLayer {
 public:
  struct Options {
    int64_t hidden = 64;
    graphfit::Reduce reduce = graphfit::Reduce::max;

    void describe(graphfit::Fields& f) {
      f("hidden", hidden, graphfit::at_least(1));
      f("reduce", reduce);
    }
  };

  EdgeConv(const graphfit::Dims& dims, const Options& options)
      : mlp_(register_module("mlp", graphfit::mlp({2 * dims.in, options.hidden, dims.out}))), reduce_(options.reduce) {}

  torch::Tensor forward(const graphfit::Graph& graph, const torch::Tensor& x) override {
    const torch::Tensor source = gather_source(graph, x);  // [edges, in]
    const torch::Tensor target = gather_target(graph, x);
    return aggregate(graph, mlp_->forward(torch::cat({target, source - target}, 1)), reduce_);
  }

 private:
  torch::nn::Sequential mlp_;
  graphfit::Reduce reduce_;
};
