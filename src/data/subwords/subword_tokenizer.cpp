#include "data/subwords/subword_tokenizer.h"

#include "core/fail.h"
#include "core/text.h"
#include "core/unicode.h"
#include "io/model_files.h"

namespace graphfit {
namespace {

std::optional<int64_t> find_usual_max_length(const ModelFiles& files) {
  constexpr double unlimited = 1e9;  // Hugging Face writes 1e30
  const auto number = [](const nlohmann::json& object, const char* key) {
    return object.contains(key) && object[key].is_number() ? object[key].get<double>() : unlimited;
  };
  const nlohmann::json model = files.json("config.json");
  double positions = number(model, "max_position_embeddings");
  if (const std::string type = model.value("model_type", ""); type.ends_with("roberta") || type == "camembert")
    positions -= model.value("pad_token_id", 1) + 1;
  const double least = std::min({positions, number(files.json("tokenizer_config.json"), "model_max_length"),
                                 number(files.json("sentence_bert_config.json"), "max_seq_length")});
  return least < unlimited / 2 ? std::optional(static_cast<int64_t>(least)) : std::nullopt;
}

}  // namespace

std::vector<nlohmann::json> steps_of(const nlohmann::json& description, const std::string& part) {
  const nlohmann::json given = description.value(part, nlohmann::json());
  if (given.is_null()) return {};
  for (const char* list : {"normalizers", "pretokenizers", "processors"}) {
    if (given.contains(list)) return given[list].get<std::vector<nlohmann::json>>();
  }
  return std::vector<nlohmann::json>(1, given);
}

SubwordTokenizer::SubwordTokenizer(const ModelSource& source, bool knows_camembert) {
  const ModelFiles files(source);
  files.find("tokenizer.json");  // where there is one it decides, even if an older form is at hand
  const std::filesystem::path vocabulary =
      files.first_of({"tokenizer.json", "vocab.txt", "spiece.model", "sentencepiece.bpe.model", "vocab.json"});
  std::string reason;
  try {
    read_description(describe_tokenizer(files, vocabulary, knows_camembert));
    usual_max_length_ = find_usual_max_length(files);
    return;
  } catch (const nlohmann::json::exception& error) {
    reason = without_json_prefix(error.what());
  } catch (const std::exception& error) {
    reason = error.what();
    if (reason.ends_with('.')) throw;  // a whole message
  }
  fail("{}: cannot be used, since {}. graphfit reads the tokenizers of BERT, RoBERTa, XLM-R and T5.",
       vocabulary.string(), reason);
}

void SubwordTokenizer::read_description(const nlohmann::json& description) {
  const nlohmann::json& model = description.at("model");
  const nlohmann::json& vocabulary = model.at("vocab");
  size_ = std::ssize(vocabulary);
  if (vocabulary.is_array()) {
    segmenter_ = make_unigram(description);
    for (const nlohmann::json& entry : vocabulary) vocabulary_ = vocabulary_.with(entry.at(0).get<std::string>());
  } else {
    vocabulary_ = vocabulary_.with(vocabulary.dump(-1, ' ', false, nlohmann::json::error_handler_t::replace));
    auto ids = vocabulary.get<PieceIds>();
    for (const auto& [piece, id] : ids) size_ = std::max(size_, int64_t{id} + 1);
    if (std::ranges::any_of(ids, [](const auto& entry) { return entry.second < 0; })) fail("an id is negative");
    if (model.value("type", "") == "WordLevel") fail("it knows only whole words");
    segmenter_ =
        model.contains("merges") ? make_byte_pairs(description, ids) : make_word_piece(description, std::move(ids));
  }
  for (const nlohmann::json& token : description.value("added_tokens", nlohmann::json::array()))
    add_token(token, token.at("id"));
  for (const nlohmann::json& processor : steps_of(description, "post_processor")) read_frame(processor);
}

void SubwordTokenizer::add_token(const nlohmann::json& token, int32_t id) {
  const bool is_normalized = token.value("normalized", false);
  std::u32string text = code_points(token.at("content").get<std::string>());
  if (is_normalized) text = segmenter_->normalize(text);
  if (text.empty() || id < 0) return;
  (is_normalized ? in_normalized_text_ : in_raw_text_)[text] = {id, token.value("lstrip", false),
                                                                token.value("rstrip", false)};
  size_ = std::max(size_, int64_t{id} + 1);
}

void SubwordTokenizer::read_frame(const nlohmann::json& processor) {
  if (processor.contains("cls")) {
    before_ = {processor["cls"].at(1).get<int32_t>()};
    after_ = {processor.at("sep").at(1).get<int32_t>()};
  }
  std::vector<int32_t>* side = &before_;
  for (const nlohmann::json& item : processor.value("single", nlohmann::json::array())) {
    if (item.contains("Sequence")) {
      side = &after_;
      continue;
    }
    const auto name = item.at("SpecialToken").at("id").get<std::string>();
    for (const nlohmann::json& id : processor.at("special_tokens").at(name).at("ids")) side->push_back(id);
  }
  const auto is_unknown = [&](int32_t id) { return id < 0 || id >= size_; };
  if (std::ranges::any_of(before_, is_unknown) || std::ranges::any_of(after_, is_unknown))
    fail("it puts a token around each text that its vocabulary lacks");
}

void SubwordTokenizer::split(std::u32string_view text, const AddedTokens& tokens, std::vector<int32_t>& ids,
                             const std::function<void(std::u32string_view)>& between) {
  size_t plain = 0;  // where the text since the last token starts
  for (size_t place = 0; place < text.size();) {
    auto longest = tokens.end();
    for (size_t length = 1; place + length <= text.size(); ++length) {
      const auto next = tokens.lower_bound(text.substr(place, length));
      if (next == tokens.end() || !next->first.starts_with(text.substr(place, length))) break;
      if (next->first.size() == length) longest = next;
    }
    if (longest == tokens.end()) {
      ++place;
      continue;
    }
    size_t end = place;
    while (longest->second.takes_spaces_before && end > plain && is_white_space(text[end - 1])) --end;
    between(text.substr(plain, end - plain));
    ids.push_back(longest->second.id);
    place += longest->first.size();
    while (longest->second.takes_spaces_after && place < text.size() && is_white_space(text[place])) ++place;
    plain = place;
  }
  between(text.substr(plain));
}

SubwordTokenizer::Encoded SubwordTokenizer::encode(std::string_view text, int64_t max_length, bool lowers) const {
  std::vector<int32_t> ids = before_;
  split(code_points(text), in_raw_text_, ids, [&](std::u32string_view raw) {
    split(segmenter_->normalize(lowers ? lowered(raw) : std::u32string(raw)), in_normalized_text_, ids,
          [&](std::u32string_view normalized) { segmenter_->segment(normalized, ids); });
  });
  const int64_t cut =
      std::max<int64_t>(std::ssize(ids) - (std::max(max_length, frame_length()) - std::ssize(after_)), 0);
  ids.resize(ids.size() - cut);
  ids.insert(ids.end(), after_.begin(), after_.end());
  return {std::move(ids), cut};
}

}  // namespace graphfit
