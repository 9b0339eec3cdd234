#pragma once

#include <compare>
#include <cstdint>
#include <string>
#include <string_view>

namespace graphfit {

/// XXH3's 128 bits. It tells contents apart, and is no defence against forgery.
struct Digest {
  uint64_t low = 0;
  uint64_t high = 0;

  /// Of what this one covers, followed by `bytes`.
  Digest with(std::string_view bytes) const;
  std::string hex() const;
  auto operator<=>(const Digest&) const = default;
};

}  // namespace graphfit
