#pragma once

#include "graphfit/core/tensor.h"

namespace graphfit {

/// [queries] log of the sum over all keys of exp(query . key), for queries and keys [rows, width]. It works through
/// tiles of one size in each direction, so no tensor of queries x keys exists. It has a first derivative only.
Tensor log_sum_exp_of_products(const Tensor& queries, const Tensor& keys);

}  // namespace graphfit
