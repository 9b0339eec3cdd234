#pragma once

#include <optional>
#include <string>
#include <vector>

namespace graphfit {

/// SentencePiece's table of replacements, applied as Hugging Face applies it: within each grapheme, where the library
/// itself would also match across them.
class CharacterMap {
 public:
  /// The length of a double-array trie in 4 bytes, the trie, and the replacements that it points to. It may be empty.
  explicit CharacterMap(std::string_view table = {});

  std::u32string apply(std::u32string_view text) const;

 private:
  /// For the shortest key that starts `bytes`.
  std::optional<std::string_view> replacement(std::string_view bytes) const;

  std::vector<uint32_t> trie_;
  std::string replacements_;  // each ends in a zero
};

}  // namespace graphfit
