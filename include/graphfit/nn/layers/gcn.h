#pragma once

#include "graphfit/nn/chain.h"

namespace graphfit {

/// GCN (Kipf and Welling 2017): y = D^-1/2 (A + I) D^-1/2 x W + b. A holds the edge weights; see `gcn_spmm`.
class Gcn : public Chain {
 public:
  struct Options {
    bool bias = true;
    void describe(Fields& f) { f("bias", bias); }
  };

  Gcn(const Dims& dims, const Options& options);

  using Chain::forward;
  Tensor forward(const Graph& graph, const Tensor& x);
  Reads reads() const override { return {.edge_weights = true}; }

 private:
  friend class detail::InputMap;

  Tensor weight_;  // [out, in]
  Tensor bias_;    // [out]
  bool is_input_mapped_ = false;
};

}  // namespace graphfit
