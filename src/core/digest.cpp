#include "core/digest.h"

#include <fmt/format.h>
#include <xxhash.h>

namespace graphfit {

Digest Digest::with(std::string_view bytes) const {
  const XXH128_hash_t hash = XXH3_128bits_withSeed(bytes.data(), bytes.size(), low);
  return {hash.low64, hash.high64 ^ high};
}

std::string Digest::hex() const { return fmt::format("{:016x}{:016x}", high, low); }

}  // namespace graphfit
