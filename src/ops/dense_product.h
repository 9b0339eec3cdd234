#pragma once

#include "graphfit/core/tensor.h"

namespace graphfit {

/// Below this, a task costs more to start than it saves.
inline constexpr int64_t least_task_multiplications = 1 << 18;

/// Whether graphfit's own kernel takes products with this tensor: float32 on the CPU, outside autocast.
bool has_own_product(const Tensor& x);
/// The same for rows of features, which may be bfloat16 in a `RoundingScope`.
bool has_own_product_of_rows(const Tensor& x);

struct ProductOptions {
  Tensor bias{};
  bool adds = false;  ///< to what c holds
  bool relu = false;
  Tensor gate{};        ///< contiguous, like c, which becomes 0 wherever this is not positive
  Tensor row_sums{};    ///< [rows of a] gets their sums, which are added to it with `adds`
  bool rounds = false;  ///< see `rounds_operands`
};

/// c = a b for matrices of any strides, on any device and with no gradient. The columns of c are consecutive. On the
/// CPU each of the three may be float32 or bfloat16, and the result does not depend on the number of threads.
void product_into(const Tensor& c, const Tensor& a, const Tensor& b, const ProductOptions& options = {});
Tensor product(const Tensor& a, const Tensor& b, at::ScalarType dtype, const ProductOptions& options = {});

/// `matrix.t().contiguous()` with no gradient, for one that `has_own_product`.
Tensor transposed_copy(const Tensor& matrix);

}  // namespace graphfit
