#include "graphfit/nn/layers/gcn.h"

#include <torch/nn/init.h>

#include "graphfit/ops/affine.h"
#include "graphfit/ops/message_passing.h"

namespace graphfit {

Gcn::Gcn(const Dims& dims, const Options& options)
    : weight_(register_parameter("weight", torch::nn::init::xavier_uniform_(at::empty({dims.out, dims.in})))) {
  if (options.bias) bias_ = register_parameter("bias", at::zeros({dims.out}));
}

Tensor Gcn::forward(const Graph& graph, const Tensor& x) {
  // The two products commute, so the sparse one takes the narrower side.
  if (weight_.size(1) < weight_.size(0)) return affine(gcn_spmm(graph, x), weight_, bias_);
  Tensor y = gcn_spmm(graph, affine(x, weight_));
  return bias_.defined() ? y.add_(bias_) : y;
}

}  // namespace graphfit
