#pragma once

// The dropout mask as a pure function of (key, row key, column), shared by both devices. The work for each element
// is 32-bit, so that it fills SIMD lanes; the 64-bit mixing happens once a row.

#include <cstdint>

#include "graphfit/core/random.h"
#include "kernels/arguments.h"

namespace graphfit::kernels {

GRAPHFIT_HOST_DEVICE inline uint64_t dropout_row_seed(uint64_t key, int64_t row_key) {
  return detail::mix_bits(key + detail::mix_bits(static_cast<uint64_t>(row_key)));
}

/// Two multiply-xorshift rounds. Each half of the seed enters before its own round, so that no row is a shifted copy
/// of another.
GRAPHFIT_INLINE uint32_t dropout_bits(uint64_t row_seed, uint32_t column) {
  uint32_t bits = static_cast<uint32_t>(row_seed) + column * 0x9E3779B9U;
  bits = (bits ^ (bits >> 16U)) * 0x85EBCA6BU;
  bits ^= static_cast<uint32_t>(row_seed >> 32U);
  bits = (bits ^ (bits >> 13U)) * 0xC2B2AE35U;
  return bits ^ (bits >> 16U);
}

}  // namespace graphfit::kernels
