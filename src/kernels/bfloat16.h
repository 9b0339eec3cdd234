#pragma once

// Rows of features may be stored as bfloat16. Their arithmetic is float32 all the same, on both devices.

#include <cstring>
#include <type_traits>

#include "kernels/arguments.h"

namespace graphfit::kernels {

/// The upper half of a float32.
enum class Bfloat16 : uint16_t {};

template <class Stored>
using RealOf = std::conditional_t<std::is_same_v<Stored, Bfloat16>, float, Stored>;

/// `std::bit_cast`, on which nvcc 13.0 crashes.
template <class To, class From>
GRAPHFIT_INLINE To same_bits(From value) {
  To result{};
  std::memcpy(&result, &value, sizeof(To));
  return result;
}

template <class Stored>
GRAPHFIT_INLINE RealOf<Stored> widen(Stored value) {
  if constexpr (std::is_same_v<Stored, Bfloat16>) {
    return same_bits<float>(static_cast<uint32_t>(value) << 16U);
  } else {
    return value;
  }
}

/// To the nearest, and a tie to the even one.
template <class Stored>
GRAPHFIT_INLINE Stored narrow(RealOf<Stored> value) {
  if constexpr (std::is_same_v<Stored, Bfloat16>) {
    const auto bits = same_bits<uint32_t>(value);
    const uint32_t rounded = bits + 0x7FFFU + ((bits >> 16U) & 1U);
    // NOLINTNEXTLINE(misc-redundant-expression): a NaN could carry into the sign
    return static_cast<Bfloat16>((value == value ? rounded : 0x7FC00000U) >> 16U);
  } else {
    return value;
  }
}

/// Calls `body(Stored{}, Index{})`.
template <class Body>
void visit_stored(Types types, const Body& body) {
  if (!types.bfloat16) return visit_types(types, body);
  types.index64 ? body(Bfloat16{}, int64_t{}) : body(Bfloat16{}, int32_t{});
}

}  // namespace graphfit::kernels
