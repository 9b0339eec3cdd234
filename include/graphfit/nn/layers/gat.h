#pragma once

#include "graphfit/nn/linear.h"
#include "graphfit/nn/stage.h"
#include "graphfit/ops/attention.h"

namespace graphfit {

namespace detail {

/// What GAT and GATv2 share: y_i = sum_j softmax_j(score) W x_j + b, in several heads.
class GatBase : public Stage {
 public:
  struct Options {
    int64_t heads = 1;
    bool concat = true;  ///< the heads share the width; otherwise each has all of it, and they are averaged
    double dropout = 0;  ///< on the attention weights
    double negative_slope = 0.2;
    bool loops = true;  ///< each node also attends to itself, once, by an edge with the mean of its edges' features

    void describe(Fields& f);
  };

  State forward(const Graph& graph, const State& state, Context& context) final;
  Reads reads() const final { return {.edge_features = true}; }

 protected:
  GatBase(const Dims& dims, const Options& options);

  /// [heads * channels, in], freshly initialised.
  Tensor new_weight(int64_t in) const;
  /// [heads, channels], likewise.
  Tensor new_vector() const;
  /// [rows, heads * channels] to [rows, heads, channels].
  Tensor by_head(const Tensor& rows) const { return rows.unflatten(1, {options_.heads, channels_}); }

 private:
  /// [targets, heads, channels]. `options.edge` holds the edge features as they are, if there are any.
  /// `graph` is `given` with the loops that the options ask for, unless they are implied.
  virtual Tensor attend(const Graph& graph, const Graph& given, const Tensor& x, AttentionOptions options) = 0;

  Options options_;
  int64_t channels_;
  Tensor bias_;
};

}  // namespace detail

/// GAT (Velickovic et al. 2018): the score is LeakyReLU(<a_target, W x_i> + <a_source, W x_j> + <a_edge, W_edge e>).
class Gat : public detail::GatBase {
 public:
  Gat(const Dims& dims, const Options& options);

 private:
  friend class detail::InputMap;

  Tensor attend(const Graph& graph, const Graph& given, const Tensor& x, AttentionOptions options) override;

  Tensor weight_;
  Tensor source_attention_;
  Tensor target_attention_;
  Tensor edge_weight_;
  Tensor edge_attention_;
  bool is_input_mapped_ = false;
};

/// GATv2 (Brody et al. 2022): the score is <a, LeakyReLU(W_target x_i + W x_j + W_edge e)>.
class GatV2 : public detail::GatBase {
 public:
  GatV2(const Dims& dims, const Options& options);

 private:
  Tensor attend(const Graph& graph, const Graph& given, const Tensor& x, AttentionOptions options) override;

  Linear source_;
  Linear target_;
  Tensor attention_;
  Tensor edge_weight_;
};

}  // namespace graphfit
