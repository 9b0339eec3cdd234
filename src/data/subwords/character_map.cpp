#include "data/subwords/character_map.h"

#include <utf8proc.h>

#include <cstring>

#include "core/fail.h"
#include "core/unicode.h"

namespace graphfit {

CharacterMap::CharacterMap(std::string_view table) {
  if (table.empty()) return;
  uint32_t trie_bytes = 0;
  if (table.size() >= 4) std::memcpy(&trie_bytes, table.begin(), 4);
  if (trie_bytes < 4 || trie_bytes > table.size() - 4) fail("its table of characters is damaged");
  trie_.resize(trie_bytes / 4);
  std::memcpy(trie_.data(), &table[4], trie_.size() * 4);
  replacements_ = table.substr(4 + trie_bytes);
}

// A unit has its byte in bits 0 to 7, whether a key ends there in bit 8, and from bit 10 on the offset of its children,
// which bit 9 scales by 256. A key's value is in the child for the byte 0, whose bit 31 is set.
std::optional<std::string_view> CharacterMap::replacement(std::string_view bytes) const {
  constexpr uint32_t value_bit = 1U << 31U;
  const auto offset_of = [](uint32_t unit) { return (unit >> 10U) << ((unit & 0x200U) != 0 ? 8U : 0U); };
  size_t place = offset_of(trie_[0]);
  for (const auto byte : std::span(reinterpret_cast<const uint8_t*>(bytes.data()), bytes.size())) {
    place ^= byte;
    if (byte == 0 || place >= trie_.size() || (trie_[place] & (value_bit | 0xFFU)) != byte) break;
    const uint32_t unit = trie_[place];
    place ^= offset_of(unit);
    if ((unit & 0x100U) == 0 || place >= trie_.size()) continue;
    return &replacements_[std::min<size_t>(trie_[place] & ~value_bit, replacements_.size())];
  }
  return std::nullopt;
}

std::u32string CharacterMap::apply(std::u32string_view text) const {
  constexpr size_t longest_whole_grapheme = 5;  // bytes
  if (trie_.empty()) return std::u32string(text);
  std::u32string mapped;
  int32_t state = 0;
  for (size_t first = 0, end = 1; first < text.size(); first = end++) {
    while (end < text.size() && !utf8proc_grapheme_break_stateful(static_cast<int32_t>(text[end - 1]),
                                                                  static_cast<int32_t>(text[end]), &state))
      ++end;
    const std::u32string_view grapheme = text.substr(first, end - first);
    const std::string bytes = to_utf8(grapheme);
    if (const auto whole = bytes.size() <= longest_whole_grapheme ? replacement(bytes) : std::nullopt) {
      mapped += code_points(*whole);
      continue;
    }
    for (const char32_t point : grapheme) {
      const auto single = grapheme.size() > 1 ? replacement(to_utf8({&point, 1})) : std::nullopt;
      mapped += single ? code_points(*single) : std::u32string{point};
    }
  }
  return mapped;
}

}  // namespace graphfit
