#pragma once

#include "graph/types.h"

namespace graphfit {

/// x W_g^T + b_g for the rows of each run of group g, and 0 for rows in no run. x is [rows, in], `weight`
/// [groups, out, in] and the optional `bias` [groups, out]. It is one node for autograd on the CPU, and on a GPU the
/// same few launches for any number of groups.
Tensor grouped_affine(const Tensor& x, const RowRuns& runs, const Tensor& weight, const Tensor& bias = {});

}  // namespace graphfit
