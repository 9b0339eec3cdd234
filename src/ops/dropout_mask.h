#pragma once

#include <optional>

#include "graphfit/core/random.h"
#include "graphfit/core/tensor.h"
#include "kernels/arguments.h"

namespace graphfit {

struct Mask {
  double rate = 0;
  Tensor row_keys{};
  RandomKey key = RandomKey(0);

  uint32_t threshold() const { return static_cast<uint32_t>(rate * 0x1p32); }
  double kept_scale() const { return 1 / (1 - rate); }
  /// All but the arrays x and y, which are like this one.
  kernels::Dropout arguments(const Tensor& like) const;
};

/// A default key would drop the same elements in every step, so dropout needs one to be given.
RandomKey required_key(const char* op, double rate, std::optional<RandomKey> key);

Mask checked_mask(const char* op, const Tensor& x, double rate, const Tensor& row_keys, RandomKey key);

}  // namespace graphfit
