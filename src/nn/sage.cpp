#include "graphfit/nn/sage.h"

namespace graphfit {

Sage::Sage(const Dims& dims, const Options& options)
    : self_(register_module("self", torch::nn::Linear(dims.in, dims.out))),
      neighbors_(
          register_module("neighbors", torch::nn::Linear(torch::nn::LinearOptions(dims.in, dims.out).bias(false)))),
      reduce_(options.reduce) {}

Tensor Sage::forward(const Graph& graph, const Tensor& x) {
  // A sum or mean commutes with the linear map, so it takes the narrower side.
  const bool map_first = (reduce_ == Reduce::sum || reduce_ == Reduce::mean) &&
                         neighbors_->options.out_features() < neighbors_->options.in_features();
  Tensor y = map_first ? spmm(graph, neighbors_(x), reduce_) : neighbors_(spmm(graph, x, reduce_));
  return y.add_(self_(target_rows(graph, x)));
}

}  // namespace graphfit
