#pragma once

#include "graphfit/nn/linear.h"
#include "graphfit/nn/stage.h"

namespace graphfit {

namespace detail {

/// What both forms of GatedGCN share, above all the gates g = W_target x_i + W_source x_j + W_edge e.
class GatedBase : public Stage {
 public:
  Reads reads() const final { return {.edge_features = true}; }

 protected:
  struct Terms {
    Tensor self;   ///< [targets, out]
    Tensor value;  ///< [sources, out]
    Tensor gate;   ///< [edges, out]
  };

  explicit GatedBase(const Dims& dims);
  Terms terms(const Graph& graph, const State& state);

 private:
  Linear self_;
  Linear value_;
  Linear target_;
  Linear source_;
  Linear edge_{nullptr};
};

}  // namespace detail

/// GatedGCN after Dwivedi et al. (2023): y_i = W_self x_i + sum_j sigmoid(g) * W_value x_j / (sum_j sigmoid(g) + 1e-6).
/// The next layers' edge features are ReLU(LN(g)), plus e where that has the same width.
class GatedGcn : public detail::GatedBase {
 public:
  explicit GatedGcn(const Dims& dims) : GatedBase(dims), width_(dims.out) {}
  State forward(const Graph& graph, const State& state, Context& context) override;
  int64_t edge_width(int64_t /*before*/) const override { return width_; }

 private:
  int64_t width_;
};

/// Its first form (Bresson and Laurent 2017), with no division and no new edge features:
/// y_i = W_self x_i + sum_j sigmoid(g) * (W_value x_j + W_edge_value e).
class ResGatedGcn : public detail::GatedBase {
 public:
  explicit ResGatedGcn(const Dims& dims);
  State forward(const Graph& graph, const State& state, Context& context) override;

 private:
  Linear edge_value_{nullptr};
};

}  // namespace graphfit
