#include "core/fail.h"
#include "core/text.h"
#include "data/subwords/subword_tokenizer.h"
#include "io/byte_stream.h"
#include "io/model_files.h"

namespace graphfit {
namespace {

using nlohmann::json;

std::vector<std::string> lines_in(const std::filesystem::path& path) {
  std::vector<std::string> lines = split_text(open_file(path)->read_all(), '\n');
  if (!lines.empty() && lines.back().empty()) lines.pop_back();
  for (std::string& line : lines) {
    if (line.ends_with('\r')) line.pop_back();
  }
  if (!lines.empty() && lines[0].starts_with("\xEF\xBB\xBF")) lines[0].erase(0, 3);
  return lines;
}

/// Adds the special tokens that the vocabulary has, and puts `first` and `last` around each text.
void add_specials(json& description, const std::vector<std::string>& specials, const std::string& first,
                  const std::string& last) {
  const json& vocabulary = description["model"]["vocab"];
  json frame = {{"single", json::array()}};
  for (const std::string& special : specials) {
    const auto listed = vocabulary.is_array()
                            ? std::ranges::find_if(vocabulary, [&](const json& entry) { return entry[0] == special; })
                            : vocabulary.find(special);
    if (listed == vocabulary.end()) continue;
    const int64_t id = vocabulary.is_array() ? listed - vocabulary.begin() : listed->get<int64_t>();
    description["added_tokens"].push_back({{"id", id}, {"content", special}});
    frame["special_tokens"][special]["ids"].push_back(id);
  }
  if (!first.empty()) frame["single"].push_back({{"SpecialToken", {{"id", first}}}});
  frame["single"].push_back({{"Sequence", nullptr}});
  frame["single"].push_back({{"SpecialToken", {{"id", last}}}});
  description["post_processor"] = frame;
}

/// Its file has the name of XLM-R's. The tokenizer's class decides, since some CamemBERTs have XLM-R's vocabulary.
bool is_camembert(const ModelFiles& files, const json& config) {
  for (const json& given : {config, files.json("config.json")}) {
    const json kind = given.value("tokenizer_class", json());
    if (kind.is_string()) return kind.get<std::string>().starts_with("Camembert");
  }
  return files.json("config.json").value("model_type", "") == "camembert";
}

json describe_older_files(const ModelFiles& files, const std::filesystem::path& vocabulary, const json& config,
                          bool knows_camembert) {
  json description;
  if (vocabulary.filename() == "vocab.txt") {
    int32_t id = 0;
    for (const std::string& piece : lines_in(vocabulary)) description["model"]["vocab"][piece] = id++;
    description["normalizer"]["type"] = "BertNormalizer";
    add_specials(description, {"[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]"}, "[CLS]", "[SEP]");
  } else if (vocabulary.filename() == "spiece.model") {
    description = describe_sentence_piece(vocabulary, PieceLayout::as_stored);
    std::vector<std::string> specials{"<pad>", "</s>", "<unk>"};
    for (int64_t sentinel = std::min(config.value("extra_ids", 100), 100000); sentinel-- > 0;)
      description["model"]["vocab"].push_back({specials.emplace_back(fmt::format("<extra_id_{}>", sentinel)), 0.0});
    add_specials(description, specials, "", "</s>");
  } else if (vocabulary.filename() != "vocab.json" && knows_camembert && is_camembert(files, config)) {
    description = describe_sentence_piece(vocabulary, PieceLayout::camembert);
    add_specials(description, {"<s>", "<pad>", "</s>", "<unk>", "<mask>", "<s>NOTUSED", "</s>NOTUSED", "<unk>NOTUSED"},
                 "<s>", "</s>");
    for (json& token : description["added_tokens"]) token["lstrip"] = token["content"] == "<mask>";
  } else {
    if (vocabulary.filename() == "vocab.json") {
      std::vector<std::string> merges = lines_in(files.first_of({"merges.txt"}));
      std::erase_if(merges, [](const std::string& line) { return line.empty() || line.starts_with("#version"); });
      description = {{"model", {{"vocab", read_json(vocabulary)}, {"merges", merges}}},
                     {"pre_tokenizer", {{"type", "ByteLevel"}}}};
    } else {
      description = describe_sentence_piece(vocabulary, PieceLayout::xlm_roberta);
    }
    add_specials(description, {"<s>", "<pad>", "</s>", "<unk>", "<mask>"}, "<s>", "</s>");
  }
  const json added = files.json("added_tokens.json");
  for (const auto& [content, id] : added.items())
    description["added_tokens"].push_back({{"id", id}, {"content", content}, {"normalized", true}});
  return description;
}

}  // namespace

json describe_tokenizer(const ModelFiles& files, const std::filesystem::path& vocabulary, bool knows_camembert) {
  const json config = files.json("tokenizer_config.json");
  if (config.empty() && vocabulary.filename() == "vocab.txt" && files.may_have("tokenizer_config.json"))
    warn(fmt::format("the hub cannot be asked for the tokenizer_config.json of {}, so it is taken to be uncased.",
                     files.name()));
  // Their vocab.txt looks like BERT's, but they cut words with a dictionary first.
  if (const std::string kind = config.value("tokenizer_class", json()).dump();
      kind.find("Japanese") != std::string::npos || kind.find("Phobert") != std::string::npos ||
      kind.find("Bertweet") != std::string::npos)
    fail("it belongs to the class {}", kind);
  json description = vocabulary.filename() == "tokenizer.json"
                         ? read_json(vocabulary)
                         : describe_older_files(files, vocabulary, config, knows_camembert);
  const auto take_over = [&](const char* part, const char* type, const char* key, const char* config_key) {
    if (description[part].is_object() && description[part].value("type", "") == type && config.contains(config_key))
      description[part][key] = config[config_key];
  };
  take_over("normalizer", "BertNormalizer", "lowercase", "do_lower_case");
  take_over("normalizer", "BertNormalizer", "strip_accents", "strip_accents");
  take_over("normalizer", "BertNormalizer", "handle_chinese_chars", "tokenize_chinese_chars");
  take_over("pre_tokenizer", "ByteLevel", "add_prefix_space", "add_prefix_space");
  const json added = config.value("added_tokens_decoder", json::object());
  for (const auto& [id, token] : added.items()) {
    description["added_tokens"].push_back(token);
    description["added_tokens"].back()["id"] = parse_integer(id).value_or(-1);
  }
  return description;
}

}  // namespace graphfit
