#pragma once

#include "graphfit/nn/chain.h"

namespace graphfit {

/// SGC (Wu et al. 2019): y = P^hops x W + b, with the P of `gcn_spmm`.
class Sgc : public Chain {
 public:
  struct Options {
    int64_t hops = 2;
    void describe(Fields& f) { f("hops", hops, between(1, 10000)); }
  };

  Sgc(const Dims& dims, const Options& options);
  Reads reads() const override { return {.edge_weights = true}; }
};

}  // namespace graphfit
