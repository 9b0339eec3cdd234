#pragma once

#include "graphfit/nn/chain.h"

namespace graphfit {

/// LightGCN (He et al. 2020): the mean of x, P x, ..., P^hops x, with P = D^-1/2 A D^-1/2. It has no weights, but for a
/// linear map first where the width changes.
class LightGcn : public Chain {
 public:
  struct Options {
    int64_t hops = 3;
    void describe(Fields& f) { f("hops", hops, between(1, 10000)); }
  };

  LightGcn(const Dims& dims, const Options& options);
};

}  // namespace graphfit
