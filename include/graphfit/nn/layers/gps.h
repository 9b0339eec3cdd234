#pragma once

#include <optional>

#include "graphfit/nn/chain.h"
#include "graphfit/ops/epilogue.h"

namespace graphfit {

/// GPS (Rampasek et al. 2022): h = norm(x + local(x)) + norm(x + attention(x)), and y = norm(h + MLP(h)). Attention is
/// between all nodes of each graph. A linear map comes first if the width changes.
class Gps : public Chain {
 public:
  struct Options {
    std::optional<Recipe<Stage>> local{};  ///< gine if there are edge features, and otherwise gin
    int64_t heads = 1;
    Norm norm = Norm::layer;
    double dropout = 0;  ///< on the three branches, and inside the MLP

    void describe(Fields& f) {
      f("local", local);
      f("heads", heads, at_least(1));
      f("norm", norm);
      f("dropout", dropout, at_least_and_below(0, 1));
    }
  };

  Gps(const Dims& dims, const Options& options);
};

}  // namespace graphfit
