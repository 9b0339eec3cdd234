// BERT's tokenizer (Devlin et al. 2019): words are cut at spaces and punctuation, and then into their longest known
// pieces from the left.

#include <utf8proc.h>

#include <algorithm>

#include "core/fail.h"
#include "core/unicode.h"
#include "data/subwords/segmenter.h"

namespace graphfit {
namespace {

const utf8proc_property_t& property_of(char32_t point) { return *utf8proc_get_property(static_cast<int32_t>(point)); }

bool is_dropped_by_bert(char32_t point) {
  const auto category = property_of(point).category;
  return point == U'\uFFFD' || (category >= UTF8PROC_CATEGORY_CC && point != '\t' && point != '\n' && point != '\r');
}

/// The ranges are those of Hugging Face's tokenizers, whose sixth starts 256 after Unicode's block.
bool is_ideograph(char32_t point) {
  constexpr std::array<std::pair<char32_t, char32_t>, 7> ranges{{{0x3400, 0x4DBF},
                                                                 {0x4E00, 0x9FFF},
                                                                 {0xF900, 0xFAFF},
                                                                 {0x20000, 0x2A6DF},
                                                                 {0x2A700, 0x2B81F},
                                                                 {0x2B920, 0x2CEAF},
                                                                 {0x2F800, 0x2FA1F}}};
  return std::ranges::any_of(ranges, [&](const auto& range) { return point >= range.first && point <= range.second; });
}

bool is_punctuation(char32_t point) {
  const auto category = property_of(point).category;
  return point < 128 ? point > ' ' && point < 127 && category > UTF8PROC_CATEGORY_NO
                     : category >= UTF8PROC_CATEGORY_PC && category <= UTF8PROC_CATEGORY_PO;
}

/// NFD, less the marks that take no space.
std::u32string without_accents(std::u32string_view text) {
  std::u32string plain;
  for (const char32_t point : text) {
    std::array<int32_t, 8> parts{};
    const auto count =
        utf8proc_decompose_char(static_cast<int32_t>(point), parts.data(), parts.size(), UTF8PROC_DECOMPOSE, nullptr);
    for (const int32_t part : std::span(parts).first(std::clamp<int64_t>(count, 0, parts.size()))) {
      if (utf8proc_category(part) != UTF8PROC_CATEGORY_MN) plain.push_back(part);
    }
  }
  return plain;
}

class WordPiece final : public Segmenter {
 public:
  WordPiece(const nlohmann::json& description, PieceIds ids) : ids_(std::move(ids)) {
    const nlohmann::json& model = description.at("model");
    const auto unknown = ids_.find(model.value("unk_token", "[UNK]"));
    if (unknown == ids_.end()) fail("its vocabulary has no token for unknown words");
    unknown_ = unknown->second;
    continuation_ = model.value("continuing_subword_prefix", "##");
    longest_word_ = model.value("max_input_chars_per_word", size_t{100});
    for (const nlohmann::json& step : steps_of(description, "normalizer")) {
      if (step.at("type") != "BertNormalizer") fail("it uses the normalizer {}", step.at("type").dump());
      cleans_ = step.value("clean_text", true);
      parts_ideographs_ = step.value("handle_chinese_chars", true);
      lowers_ = step.value("lowercase", true);
      const nlohmann::json strips = step.value("strip_accents", nlohmann::json());
      strips_accents_ = strips.is_null() ? lowers_ : strips.get<bool>();
    }
    for (const nlohmann::json& step : steps_of(description, "pre_tokenizer")) {
      if (step.at("type") != "BertPreTokenizer") fail("it uses the pre-tokenizer {}", step.at("type").dump());
    }
  }

  std::u32string normalize(std::u32string_view text) const override {
    std::u32string spaced;
    for (const char32_t point : text) {
      if (cleans_ && is_dropped_by_bert(point)) continue;
      const bool stands_alone = parts_ideographs_ && is_ideograph(point);
      if (stands_alone) spaced.push_back(' ');
      spaced.push_back(cleans_ && is_white_space(point) ? ' ' : point);
      if (stands_alone) spaced.push_back(' ');
    }
    if (strips_accents_) spaced = without_accents(spaced);
    return lowers_ ? lowered(spaced) : spaced;
  }

  void segment(std::u32string_view text, std::vector<int32_t>& ids) const override {
    while (!text.empty()) {
      const auto ends_word = [](char32_t point) { return is_white_space(point) || is_punctuation(point); };
      const auto length = std::max<size_t>(std::ranges::find_if(text, ends_word) - text.begin(), 1);
      if (!is_white_space(text[0])) segment_word(text.substr(0, length), ids);
      text.remove_prefix(length);
    }
  }

 private:
  void segment_word(std::u32string_view word, std::vector<int32_t>& ids) const {
    const size_t before = ids.size();
    std::string rest = word.size() > longest_word_ ? "" : to_utf8(word);
    for (size_t marked = 0; rest.size() > marked; marked = continuation_.size()) {
      std::string piece = rest;
      while (piece.size() > marked && !ids_.contains(piece)) piece.pop_back();
      if (piece.size() == marked) {
        ids.resize(before);
        break;
      }
      ids.push_back(ids_.at(piece));
      rest.replace(0, piece.size(), continuation_);
    }
    if (ids.size() == before) ids.push_back(unknown_);
  }

  PieceIds ids_;
  int32_t unknown_ = 0;
  std::string continuation_;
  size_t longest_word_ = 0;
  bool cleans_ = false;
  bool parts_ideographs_ = false;
  bool lowers_ = false;
  bool strips_accents_ = false;
};

}  // namespace

std::unique_ptr<Segmenter> make_word_piece(const nlohmann::json& description, PieceIds ids) {
  return std::make_unique<WordPiece>(description, std::move(ids));
}

}  // namespace graphfit
