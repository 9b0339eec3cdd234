#pragma once

#include <cstdint>
#include <string_view>
#include <utility>
#include <vector>

namespace graphfit {

namespace detail {

/// The SplitMix64 finaliser: a bijection in which every input bit reaches every output bit.
constexpr uint64_t mix_bits(uint64_t x) {
  x = (x ^ (x >> 30U)) * 0xBF58476D1CE4E5B9ULL;
  x = (x ^ (x >> 27U)) * 0x94D049BB133111EBULL;
  return x ^ (x >> 31U);
}

}  // namespace detail

/// Names one source of random numbers by what it is for, such as `RandomKey(seed).with("sampler").with(epoch)`.
/// Equal names give equal numbers, whatever was drawn before and on whichever thread.
class RandomKey {
 public:
  constexpr explicit RandomKey(uint64_t seed) : bits_(detail::mix_bits(seed + golden_ratio)) {}

  constexpr RandomKey with(uint64_t counter) const { return RandomKey(bits_ + counter * golden_ratio); }
  constexpr RandomKey with(std::string_view name) const {
    RandomKey key = with(name.size());
    for (const char letter : name) key = key.with(static_cast<unsigned char>(letter));
    return key;
  }
  constexpr uint64_t bits() const { return bits_; }

 private:
  static constexpr uint64_t golden_ratio = 0x9E3779B97F4A7C15ULL;

  uint64_t bits_;
};

/// The sequence `key.with(0)`, `key.with(1)`, ... Unlike <random>'s distributions, it is the same everywhere.
class RandomStream {
 public:
  constexpr explicit RandomStream(RandomKey key) : key_(key) {}

  constexpr uint64_t bits() { return key_.with(counter_++).bits(); }
  /// Uniform in [0, 1), with 53 random bits.
  constexpr double uniform() { return static_cast<double>(bits() >> 11U) * 0x1p-53; }
  /// Uniform in [0, bound), with a bias below bound / 2^64.
  constexpr int64_t below(int64_t bound) { return static_cast<int64_t>(bits() % static_cast<uint64_t>(bound)); }

  template <class T>
  void shuffle(std::vector<T>& items) {
    for (auto left = static_cast<int64_t>(items.size()); left > 1; --left) {
      std::swap(items[left - 1], items[below(left)]);
    }
  }

 private:
  RandomKey key_;
  uint64_t counter_ = 0;
};

}  // namespace graphfit
