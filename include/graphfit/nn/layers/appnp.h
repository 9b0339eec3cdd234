#pragma once

#include "graphfit/nn/chain.h"

namespace graphfit {

/// APPNP (Gasteiger et al. 2019): z = h = W x + b, and then `hops` times z = (1 - alpha) P z + alpha h, with the P of
/// `gcn_spmm`.
class Appnp : public Chain {
 public:
  struct Options {
    int64_t hops = 10;
    double alpha = 0.1;

    void describe(Fields& f) {
      f("hops", hops, between(1, 10000));
      f("alpha", alpha, between(0, 1));
    }
  };

  Appnp(const Dims& dims, const Options& options);
  Reads reads() const override { return {.edge_weights = true}; }
};

}  // namespace graphfit
