#pragma once

#include "graphfit/core/tensor.h"

namespace graphfit {

/// Whether graphfit's own kernel takes products with this tensor: float32 on the CPU, outside autocast.
bool has_own_product(const Tensor& x);

struct ProductOptions {
  Tensor bias{};
  bool adds = false;  ///< to what c holds
  bool relu = false;
};

/// c = a b for matrices of any strides, on any device and with no gradient. The columns of c are consecutive. On the
/// CPU in float32, the result does not depend on the number of threads.
void product_into(const Tensor& c, const Tensor& a, const Tensor& b, const ProductOptions& options = {});
Tensor product(const Tensor& a, const Tensor& b, const ProductOptions& options = {});

}  // namespace graphfit
