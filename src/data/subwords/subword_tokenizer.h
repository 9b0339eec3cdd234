#pragma once

#include <map>
#include <optional>

#include "core/digest.h"
#include "data/subwords/segmenter.h"
#include "graphfit/core/model_source.h"

namespace graphfit {

class ModelFiles;

/// A pretrained model's tokenizer, which gives the ids that Hugging Face's gives. Several threads may use it at once.
class SubwordTokenizer {
 public:
  /// Without `knows_camembert`, that model's older files get the ids of XLM-R, as runs of early releases learnt them.
  explicit SubwordTokenizer(const ModelSource& source, bool knows_camembert = true);

  struct Encoded {
    std::vector<int32_t> ids;  ///< with the special tokens around them
    int64_t cut_tokens = 0;
  };
  /// `lowers` leaves special tokens as they are.
  Encoded encode(std::string_view text, int64_t max_length = INT64_MAX, bool lowers = false) const;

  /// One more than the highest id.
  int64_t size() const { return size_; }
  /// Of the pieces and their ids, without tokens that were added later.
  Digest vocabulary() const { return vocabulary_; }
  /// How many tokens go around each text.
  int64_t frame_length() const { return std::ssize(before_) + std::ssize(after_); }
  /// What the model was made for, if its files say.
  std::optional<int64_t> usual_max_length() const { return usual_max_length_; }

 private:
  /// A token that is found whole before the text is cut, such as "[SEP]".
  struct Added {
    int32_t id;
    bool takes_spaces_before;
    bool takes_spaces_after;
  };
  using AddedTokens = std::map<std::u32string, Added, std::less<>>;

  void read_description(const nlohmann::json& description);
  void read_frame(const nlohmann::json& processor);
  void add_token(const nlohmann::json& token, int32_t id);
  static void split(std::u32string_view text, const AddedTokens& tokens, std::vector<int32_t>& ids,
                    const std::function<void(std::u32string_view)>& between);

  std::unique_ptr<Segmenter> segmenter_;
  AddedTokens in_raw_text_;
  AddedTokens in_normalized_text_;
  std::vector<int32_t> before_;
  std::vector<int32_t> after_;
  int64_t size_ = 0;
  Digest vocabulary_;
  std::optional<int64_t> usual_max_length_;
};

/// tokenizer.json with what tokenizer_config.json overrides, or the same made from the files of an older tokenizer.
nlohmann::json describe_tokenizer(const ModelFiles& files, const std::filesystem::path& vocabulary,
                                  bool knows_camembert);

}  // namespace graphfit
