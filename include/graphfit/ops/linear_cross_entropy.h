#pragma once

#include "graphfit/core/tensor.h"

namespace graphfit {

struct ClassScores {
  Tensor losses;     ///< [rows] -log softmax(logits)[target]; it has a first derivative only
  Tensor predicted;  ///< int64 [rows] The class with the largest logit.
};

/// Scores the logits x W^T + b against `targets` (int64 [rows]), a few rows at a time in each direction, so that no
/// tensor of rows x classes exists. `weight` is [classes, width].
ClassScores linear_cross_entropy(const Tensor& x, const Tensor& weight, const Tensor& bias, const Tensor& targets);

}  // namespace graphfit
