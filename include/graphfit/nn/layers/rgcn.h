#pragma once

#include <optional>

#include "graphfit/nn/linear.h"
#include "graphfit/nn/stage.h"

namespace graphfit {

/// R-GCN (Schlichtkrull et al. 2018): y_i = W_self x_i + b + sum over types r of the mean of x_j W_r over i's edges of
/// type r. An edge whose type is blank sends nothing.
class Rgcn : public NodeLayer {
 public:
  struct Options {
    /// Each W_r is then a mix of this many shared matrices, and memory grows with them in place of the types.
    std::optional<int64_t> bases{};
    void describe(Fields& f) { f("bases", bases, at_least(1)); }
  };

  Rgcn(const Dims& dims, const Options& options);
  using NodeLayer::forward;
  Tensor forward(const Graph& graph, const Tensor& x) override;
  Reads reads() const override { return {.edge_types = true}; }

 private:
  int64_t relations_;
  Linear self_;
  Tensor weight_;  // [relations or bases, out, in]
  Tensor mix_;     // [relations, bases]
};

}  // namespace graphfit
