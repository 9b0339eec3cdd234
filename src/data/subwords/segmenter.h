#pragma once

#include <filesystem>
#include <memory>
#include <nlohmann/json.hpp>
#include <string>
#include <unordered_map>
#include <vector>

namespace graphfit {

using PieceIds = std::unordered_map<std::string, int32_t>;

/// Cuts the text between two special tokens into pieces. Several threads may use one at once.
class Segmenter {
 public:
  virtual ~Segmenter() = default;
  virtual std::u32string normalize(std::u32string_view text) const { return std::u32string(text); }
  /// Appends the ids of normalised text.
  virtual void segment(std::u32string_view text, std::vector<int32_t>& ids) const = 0;
};

// Each takes a description in the form of tokenizer.json, and its vocabulary.
std::unique_ptr<Segmenter> make_word_piece(const nlohmann::json& description, PieceIds ids);
std::unique_ptr<Segmenter> make_unigram(const nlohmann::json& description);
std::unique_ptr<Segmenter> make_byte_pairs(const nlohmann::json& description, const PieceIds& ids);

/// How a model numbers the pieces of a SentencePiece file.
enum class PieceLayout { as_stored, xlm_roberta, camembert };

/// The description of such a file, with no special tokens around a text.
nlohmann::json describe_sentence_piece(const std::filesystem::path& path, PieceLayout layout);

/// The steps of a normalizer or pre-tokenizer, which may be null, one step or a sequence.
std::vector<nlohmann::json> steps_of(const nlohmann::json& description, const std::string& part);

}  // namespace graphfit
