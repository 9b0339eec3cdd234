#pragma once

#include "graphfit/nn/chain.h"

namespace graphfit {

/// ChebNet (Defferrard et al. 2016): y = sum over k from 0 to `hops` of T_k(L) x W_k, plus b. T_k is the Chebyshev
/// polynomial, and L = -D^-1/2 A D^-1/2 the normalised Laplacian less I. A has no loops, and D holds its out-degrees.
class Cheb : public Chain {
 public:
  struct Options {
    int64_t hops = 2;
    void describe(Fields& f) { f("hops", hops, between(1, 10000)); }
  };

  Cheb(const Dims& dims, const Options& options);
  Reads reads() const override { return {.edge_weights = true}; }

 private:
  Tensor weight_;  // [hops + 1, out, in]
  Tensor bias_;
};

}  // namespace graphfit
