#pragma once

// What several layers are built from.

#include <utility>

#include "core/fail.h"
#include "graphfit/nn/linear.h"
#include "graphfit/nn/stage.h"
#include "graphfit/ops/attention.h"

namespace graphfit {

inline Linear linear_without_bias(int64_t in, int64_t out) {
  return Linear(torch::nn::LinearOptions(in, out).bias(false));
}

/// Uniform with the variance of Glorot and Bengio (2010), for each matrix in the last two dimensions.
inline Tensor glorot(at::IntArrayRef shape) {
  const double bound = std::sqrt(6.0 / static_cast<double>(shape[shape.size() - 2] + shape.back()));
  return at::empty(shape).uniform_(-bound, bound);
}

/// As `torch::nn::Linear` starts its weight and bias, for maps from `in` features.
inline Tensor like_linear(at::IntArrayRef shape, int64_t in) {
  const double bound = 1 / std::sqrt(static_cast<double>(in));
  return at::empty(shape).uniform_(-bound, bound);
}

/// The next (hidden, cell) from an LSTM's gates [rows, 4 * width] before their activations, in PyTorch's order.
inline std::pair<Tensor, Tensor> lstm_update(const Tensor& gates, const Tensor& cell) {
  const std::vector<Tensor> gate = gates.to(cell.scalar_type()).chunk(4, 1);
  const Tensor next = gate[1].sigmoid() * cell + gate[0].sigmoid() * gate[2].tanh();
  return {gate[3].sigmoid() * next.tanh(), next};
}

/// The width of each of `heads`, which lie side by side or else are averaged.
inline int64_t head_width(int64_t width, int64_t heads, bool concat = true) {
  if (!concat) return width;
  if (width % heads != 0) {
    fail("the width is the total over the heads, but {} is no multiple of {}. Change width or heads.", width, heads);
  }
  return width / heads;
}

inline Tensor join_heads(const Tensor& heads, bool concat) { return concat ? heads.flatten(1) : heads.mean(1); }

inline AttentionOptions attention_dropout(const Stage& layer, double rate, const Context& context) {
  if (rate == 0 || !layer.is_training()) return {};
  return {.dropout = rate, .key = context.key(layer)};
}

inline int64_t required_edge_width(const Dims& dims, std::string_view layer, std::string_view alternative) {
  if (dims.edge == 0) {
    fail(
        "{} needs edge features, and gets none. Add an edge column other than weight and type, see that data.features "
        "does not leave it out, or use {}.",
        layer, alternative);
  }
  return dims.edge;
}

/// [targets, 1]
inline Tensor in_degrees(const Graph& graph, const Tensor& like) {
  return at::diff(graph.incoming().offsets).to(like.scalar_type()).unsqueeze(1);
}

}  // namespace graphfit
