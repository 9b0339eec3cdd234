#pragma once

#include "graphfit/ops/epilogue.h"

// Batch norm in parts, for rows that come a piece at a time. Each part is differentiable once.
namespace graphfit {

/// float64 [3, width] for x [rows, width]: each column's count, sum and sum of squares. They add up over pieces, and
/// are precise enough to subtract.
Tensor column_summary(const Tensor& x);

/// Moves the running statistics of `options` towards those of a summary, unless it has fewer than two rows.
void update_running_statistics(const Tensor& summary, const EpilogueOptions& options);

/// `epilogue` under batch norm, with a summary's statistics in place of x's own. It takes no bias.
Tensor epilogue_with(const Tensor& x, const Tensor& summary, const EpilogueOptions& options);

/// `grad`, plus what x gets from the gradient of a `total` that its summary is a part of. It takes one pass.
Tensor with_summary_gradient(const Tensor& x, const Tensor& grad, const Tensor& total, const Tensor& total_grad);

}  // namespace graphfit
