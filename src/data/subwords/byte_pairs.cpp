// RoBERTa's tokenizer, from GPT-2 (Radford et al. 2019): each word starts as its bytes, and neighbours are merged in
// the order in which the merges were learnt.

#include <utf8proc.h>

#include <queue>

#include "core/fail.h"
#include "core/unicode.h"
#include "data/subwords/segmenter.h"

namespace graphfit {
namespace {

enum class LetterKind { letter, number, space, other };

LetterKind kind_of(char32_t point) {
  const utf8proc_category_t category = utf8proc_category(static_cast<int32_t>(point));
  if (category >= UTF8PROC_CATEGORY_LU && category <= UTF8PROC_CATEGORY_LO) return LetterKind::letter;
  if (category >= UTF8PROC_CATEGORY_ND && category <= UTF8PROC_CATEGORY_NO) return LetterKind::number;
  return is_white_space(point) ? LetterKind::space : LetterKind::other;
}

/// A word is an English contraction, or a run of one kind with the space before it.
size_t first_word_length(std::u32string_view text) {
  for (const std::u32string_view ending : {U"'s", U"'t", U"'re", U"'ve", U"'m", U"'ll", U"'d"}) {
    if (text.starts_with(ending)) return ending.size();
  }
  size_t end = text[0] == ' ' && text.size() > 1 ? 1 : 0;
  const LetterKind kind = kind_of(text[end]);
  while (end < text.size() && kind_of(text[end]) == kind) ++end;
  return kind == LetterKind::space && end < text.size() && end > 1 ? end - 1 : end;
}

class BytePairs final : public Segmenter {
 public:
  BytePairs(const nlohmann::json& description, const PieceIds& ids) {
    const std::vector<nlohmann::json> steps = steps_of(description, "pre_tokenizer");
    if (steps.size() != 1 || steps[0].at("type") != "ByteLevel" || !steps_of(description, "normalizer").empty())
      fail("it uses byte pairs in another way than RoBERTa");
    adds_space_ = steps[0].value("add_prefix_space", false);
    const auto id_of = [&](const std::string& piece) {
      if (!ids.contains(piece)) fail("its vocabulary lacks the piece \"{}\"", piece);
      return ids.at(piece);
    };
    // A byte that does not print goes by a letter from U+0100 on.
    char32_t stand_in = 256;
    for (char32_t byte = 0; byte < 256; ++byte) {
      const bool prints = (byte > ' ' && byte < 0x7F) || (byte > 0xA0 && byte != 0xAD);
      byte_ids_[byte] = id_of(to_utf8(std::u32string{prints ? byte : stand_in++}));
    }
    for (const nlohmann::json& merge : description.at("model").at("merges")) {
      const std::string both = merge.is_string()
                                   ? merge.get<std::string>()
                                   : merge.at(0).get<std::string>() + ' ' + merge.at(1).get<std::string>();
      const std::string left = both.substr(0, both.find(' '));
      const std::string right = both.substr(both.find(' ') + 1);
      merges_.try_emplace(key_of(id_of(left), id_of(right)), Merge{merges_.size(), id_of(left + right)});
    }
  }

  void segment(std::u32string_view text, std::vector<int32_t>& ids) const override {
    if (adds_space_ && !text.empty() && text[0] != ' ') return segment(U" " + std::u32string(text), ids);
    while (!text.empty()) {
      const size_t length = first_word_length(text);
      segment_word(to_utf8(text.substr(0, length)), ids);
      text.remove_prefix(length);
    }
  }

 private:
  struct Merge {
    size_t rank;
    int32_t id;
  };
  struct Piece {
    int32_t id;  ///< -1 once it is merged into the one before
    size_t previous;
    size_t next;
  };

  static uint64_t key_of(int32_t left, int32_t right) {
    return static_cast<uint64_t>(left) << 32U | static_cast<uint32_t>(right);
  }

  void segment_word(const std::string& bytes, std::vector<int32_t>& ids) const {
    std::vector<Piece> pieces(bytes.size());
    for (size_t i = 0; i < bytes.size(); ++i) pieces[i] = {byte_ids_[static_cast<uint8_t>(bytes[i])], i - 1, i + 1};
    const auto merge_at = [&](size_t left) -> const Merge* {
      if (left >= pieces.size() || pieces[left].next >= pieces.size()) return nullptr;
      const auto found = merges_.find(key_of(pieces[left].id, pieces[pieces[left].next].id));
      return found == merges_.end() ? nullptr : &found->second;
    };
    using RankAndPlace = std::pair<size_t, size_t>;
    std::priority_queue<RankAndPlace, std::vector<RankAndPlace>, std::greater<>> waiting;
    const auto offer = [&](size_t left) {
      if (const Merge* merge = merge_at(left)) waiting.emplace(merge->rank, left);
    };
    for (size_t i = 0; i < pieces.size(); ++i) offer(i);
    while (!waiting.empty()) {
      const auto [rank, left] = waiting.top();
      waiting.pop();
      const Merge* merge = merge_at(left);
      if (merge == nullptr || merge->rank != rank) continue;
      Piece& right = pieces[pieces[left].next];
      pieces[left] = {merge->id, pieces[left].previous, right.next};
      right.id = -1;
      if (right.next < pieces.size()) pieces[right.next].previous = left;
      offer(pieces[left].previous);
      offer(left);
    }
    for (size_t i = 0; i < pieces.size(); i = pieces[i].next) ids.push_back(pieces[i].id);
  }

  bool adds_space_ = false;
  std::array<int32_t, 256> byte_ids_{};
  std::unordered_map<uint64_t, Merge> merges_;
};

}  // namespace

std::unique_ptr<Segmenter> make_byte_pairs(const nlohmann::json& description, const PieceIds& ids) {
  return std::make_unique<BytePairs>(description, ids);
}

}  // namespace graphfit
