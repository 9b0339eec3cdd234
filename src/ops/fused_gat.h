#pragma once

#include "graphfit/ops/attention.h"

namespace graphfit {

bool suits_fused_gat(const Tensor& target, const Tensor& source, const Tensor& value, const AttentionOptions& options);

/// `gat_attention` for checked inputs that suit it.
Tensor fused_gat(const Graph& graph, const Tensor& target, const Tensor& source, const Tensor& value, double slope);

}  // namespace graphfit
