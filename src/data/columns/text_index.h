#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <functional>
#include <string_view>
#include <utility>

#include "core/long_vector.h"

namespace graphfit {

/// Numbers the texts that it is shown, which must outlive it. A slot holds the start of its text, so that most searches
/// miss the cache once, where a map of linked nodes misses it three times.
class TextIndex {
 public:
  /// -1 if it is not there.
  int64_t find(std::string_view text) const { return slots_.empty() ? -1 : slots_[place(text, hash_of(text))].number; }
  void prefetch(std::string_view text) const {
    if (!slots_.empty()) __builtin_prefetch(&slots_[hash_of(text) & (slots_.size() - 1)]);
  }

  /// The number that it has from now on, and whether it is new.
  std::pair<int64_t, bool> add(std::string_view text, int64_t number) {
    if (3 * (count_ + 1) > 2 * slots_.size()) grow();
    const uint32_t hash = hash_of(text);
    Slot& slot = slots_[place(text, hash)];
    if (slot.number >= 0) return {slot.number, false};
    ++count_;
    slot = {number, text.data(), static_cast<uint32_t>(text.size()), hash};
    text.copy(slot.start.data(), slot.start.size());
    return {number, true};
  }

 private:
  struct alignas(64) Slot {
    int64_t number = -1;
    const char* text = nullptr;
    uint32_t size = 0;
    uint32_t hash = 0;
    std::array<char, 40> start{};
  };

  static uint32_t hash_of(std::string_view text) { return std::hash<std::string_view>()(text); }

  /// Where the text is, or would go.
  size_t place(std::string_view text, uint32_t hash) const {
    for (size_t at = hash;; ++at) {
      const Slot& slot = slots_[at &= slots_.size() - 1];
      if (slot.number < 0) return at;
      const char* own = slot.size <= slot.start.size() ? slot.start.data() : slot.text;
      if (slot.hash == hash && text == std::string_view(own, slot.size)) return at;
    }
  }

  void grow() {
    for (const Slot& slot : std::exchange(slots_, LongVector<Slot>(std::max<size_t>(2 * slots_.size(), 8)))) {
      if (slot.number >= 0) slots_[place({slot.text, slot.size}, slot.hash)] = slot;
    }
  }

  LongVector<Slot> slots_;  // a power of two
  size_t count_ = 0;
};

}  // namespace graphfit
