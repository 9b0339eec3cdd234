// SentencePiece's unigram model (Kudo 2018), as in XLM-R and T5. The library finds each word's likeliest pieces. It
// takes its model only as a protocol buffer and ships no header for that, so the few fields are written and read here.

#include <sentencepiece_processor.h>
#include <utf8proc.h>

#include <boost/archive/iterators/binary_from_base64.hpp>
#include <boost/archive/iterators/transform_width.hpp>

#include "core/fail.h"
#include "core/unicode.h"
#include "data/subwords/character_map.h"
#include "data/subwords/segmenter.h"
#include "io/byte_stream.h"

namespace graphfit {
namespace {

constexpr char32_t word_start = U'▁';

/// A field that holds bytes or another message.
std::string proto_field(unsigned number, std::string_view content) {
  std::string field(1, static_cast<char>(number << 3U | 2U));
  for (size_t length = content.size();; length >>= 7U) {
    field += static_cast<char>(length > 0x7F ? length | 0x80U : length);
    if (length <= 0x7F) return field.append(content);
  }
}

/// The first such field of a message that the library has accepted; empty if there is none.
std::string_view find_proto_field(std::string_view message, unsigned number) {
  const auto take = [&](size_t count) {
    const std::string_view taken = message.substr(0, count);
    message.remove_prefix(taken.size());
    return taken;
  };
  const auto take_number = [&] {
    uint64_t value = 0;
    for (unsigned shift = 0; !message.empty() && shift < 64; shift += 7) {
      const auto byte = static_cast<uint8_t>(take(1)[0]);
      value |= static_cast<uint64_t>(byte & 0x7FU) << shift;
      if (byte <= 0x7F) break;
    }
    return value;
  };
  while (!message.empty()) {
    const uint64_t tag = take_number();
    const uint64_t type = tag & 7U;
    const uint64_t value = type == 0 || type == 2 ? take_number() : (type == 1 ? 8 : 4);
    if (const std::string_view content = take(type == 0 ? 0 : value); tag == (number << 3U | 2U)) return content;
  }
  return {};
}

std::string character_table(const nlohmann::json& given) {
  if (given.is_binary()) return {given.get_binary().begin(), given.get_binary().end()};
  using Bits = boost::archive::iterators::binary_from_base64<std::string::const_iterator>;
  std::string text = given.is_null() ? "" : given.get<std::string>();
  std::erase(text, '=');
  std::string bytes(text.size() * 6 / 8, '\0');
  text.append(4, 'A');  // the iterator reads ahead
  std::copy_n(boost::archive::iterators::transform_width<Bits, 8, 6>(text.cbegin()), bytes.size(), bytes.begin());
  return bytes;
}

class Unigram final : public Segmenter {
 public:
  explicit Unigram(const nlohmann::json& description) {
    for (const nlohmann::json& step : steps_of(description, "normalizer")) {
      if (step.at("type") == "Precompiled") {
        characters_ = CharacterMap(character_table(step.at("precompiled_charsmap")));
      } else if (step.at("type") != "Strip" && !step.dump().ends_with(R"({"Regex":" {2,}"},"type":"Replace"})")) {
        fail("it uses the normalizer {}", step.at("type").dump());  // those two change only spaces between words
      }
    }
    for (const nlohmann::json& step : steps_of(description, "pre_tokenizer")) {
      if (step.at("type") != "WhitespaceSplit" && step.at("type") != "Metaspace")
        fail("it uses the pre-tokenizer {}", step.at("type").dump());
      if (step.value("prepend_scheme", "") == "never") fail("it does not mark the start of each word");
    }
    const nlohmann::json& model = description.at("model");
    if (model.value("byte_fallback", false)) fail("it falls back on bytes");
    std::string proto;
    for (size_t id = 0; id < model.at("vocab").size(); ++id) {
      const nlohmann::json& entry = model["vocab"][id];
      const auto score = entry.at(1).get<float>();
      std::string piece = proto_field(1, entry.at(0).get<std::string>()) + '\x15';
      piece.append(reinterpret_cast<const char*>(&score), sizeof score);
      if (model.at("unk_id") == id) piece += "\x18\x02";
      proto += proto_field(1, piece);
    }
    proto += proto_field(3, std::string_view("\x18\0\x20\0\x28\0", 6));  // adds, removes and escapes no space
    if (const auto status = pieces_.LoadFromSerializedProto(proto); !status.ok()) fail("{}", status.ToString());
  }

  std::u32string normalize(std::u32string_view text) const override { return characters_.apply(text); }

  void segment(std::u32string_view text, std::vector<int32_t>& ids) const override {
    std::string word;
    for (const char32_t point : text) {
      if (is_white_space(point) || point == word_start) segment_word(std::exchange(word, {}), ids);
      if (is_white_space(point)) continue;
      if (word.empty()) append_utf8(word, word_start);
      if (point != word_start) append_utf8(word, point);
    }
    segment_word(word, ids);
  }

 private:
  void segment_word(const std::string& word, std::vector<int32_t>& ids) const {
    if (word.empty()) return;
    std::vector<int> found = pieces_.EncodeAsIds(word);
    // Pieces such as "aa" and "a" spell the same in either order. The library lets rounding settle such a tie, and
    // Hugging Face puts the longer one last.
    for (size_t i = 1; i < found.size(); ++i) {
      for (size_t j = i; j > 0; --j) {
        const std::string& first = pieces_.IdToPiece(found[j - 1]);
        const std::string& second = pieces_.IdToPiece(found[j]);
        if (first.size() <= second.size() || first + second != second + first) break;
        std::swap(found[j - 1], found[j]);
      }
    }
    ids.insert(ids.end(), found.begin(), found.end());
  }

  CharacterMap characters_;
  sentencepiece::SentencePieceProcessor pieces_;
};

}  // namespace

std::unique_ptr<Segmenter> make_unigram(const nlohmann::json& description) {
  return std::make_unique<Unigram>(description);
}

nlohmann::json describe_sentence_piece(const std::filesystem::path& path, PieceLayout layout) {
  const std::string proto = open_file(path)->read_all();
  sentencepiece::SentencePieceProcessor pieces;
  if (!pieces.LoadFromSerializedProto(proto).ok()) fail("it is no SentencePiece model");
  if (pieces.NBestEncodeAsIds("a", 2).empty()) fail("it is no unigram model");
  auto vocabulary = nlohmann::json::array();
  const bool is_as_stored = layout == PieceLayout::as_stored;
  int first = 0;  // the others put tokens of their own in place of the first pieces
  if (layout == PieceLayout::xlm_roberta) {
    for (const char* special : {"<s>", "<pad>", "</s>", "<unk>"}) vocabulary.push_back({special, 0.0});
    first = 3;
  } else if (layout == PieceLayout::camembert) {
    for (const char* special : {"<s>NOTUSED", "<pad>", "</s>NOTUSED", "<unk>"}) vocabulary.push_back({special, 0.0});
    vocabulary.push_back({"<unk>NOTUSED", -100.0});
    first = 1;
  }
  for (int id = first; id < pieces.GetPieceSize(); ++id)
    vocabulary.push_back({pieces.IdToPiece(id), pieces.GetScore(id)});
  if (!is_as_stored) vocabulary.push_back({"<mask>", 0.0});
  const std::string_view table = find_proto_field(find_proto_field(proto, 3), 2);
  return {{"normalizer",
           {{"type", "Precompiled"}, {"precompiled_charsmap", nlohmann::json::binary({table.begin(), table.end()})}}},
          {"model", {{"type", "Unigram"}, {"unk_id", is_as_stored ? pieces.unk_id() : 3}, {"vocab", vocabulary}}}};
}

}  // namespace graphfit
