#pragma once

#include "ops/dropout_mask.h"
#include "ops/sparse_matrix.h"

namespace graphfit {

/// The linear maps that follow a layer's sums s: h = s W^T + own V^T + b, and then with a second map
/// max(h, 0) W2^T + b2. All but `weight` are optional, and V and W2 do not go together.
struct MapsOfSums {
  Tensor weight;
  Tensor bias{};
  Tensor own_weight{};
  Tensor own{};  ///< constant rows; without them, V maps the first rows of x
  Tensor second_weight{};
  Tensor second_bias{};
  Mask tail{};  ///< With a rate above 0, ReLU and this dropout end it. Not with a second map.
};

/// Whether `map_sums` takes them: float32 on the CPU, a row of x for each source, and maps that fit the cache.
bool can_map_sums(const Graph& graph, const Tensor& x, const MapsOfSums& maps);

/// Those maps of `multiply(matrix, x)` in one pass over the rows, and one node of autograd. Differentiable to any
/// order.
Tensor map_sums(const SparseMatrix& matrix, const Tensor& x, const MapsOfSums& maps);

}  // namespace graphfit
