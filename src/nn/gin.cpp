#include "graphfit/nn/gin.h"

#include "graphfit/nn/mlp.h"
#include "graphfit/ops/message_passing.h"

namespace graphfit {

Gin::Gin(const Dims& dims, const Options& options)
    : mlp_(register_module("mlp", mlp({dims.in, options.hidden.value_or(dims.out), dims.out}))), eps_(options.eps) {
  if (options.train_eps) trained_eps_ = register_parameter("eps", at::full({1}, options.eps));
}

Tensor Gin::forward(const Graph& graph, const Tensor& x) {
  const Tensor self = target_rows(graph, x);
  Tensor sum = spmm(graph, x);
  return mlp_->forward(trained_eps_.defined() ? sum.addcmul_(self, 1 + trained_eps_) : sum.add_(self, 1 + eps_));
}

}  // namespace graphfit
