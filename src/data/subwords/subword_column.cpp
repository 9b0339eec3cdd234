#include "data/subwords/subword_column.h"

#include <ATen/Parallel.h>

#include "core/fail.h"
#include "core/tensors.h"
#include "core/text.h"
#include "data/subwords/subword_tokenizer.h"
#include "io/model_files.h"

namespace graphfit {
namespace {

/// What sentence-transformers does to a text before its tokenizer sees it.
void take_sentence_settings(Schema::Sequence& sequence, const ModelFiles& files) try {
  if (!files.find("modules.json")) return;
  for (const char* file : {"sentence_bert_config.json", "config_sentence_transformers.json"}) {
    if (!files.find(file) && files.may_have(file))
      warn(fmt::format("the hub cannot be asked for the {} of {}, so a prompt or lower case that it sets is left out.",
                       file, files.name()));
  }
  sequence.lowers = files.json("sentence_bert_config.json").value("do_lower_case", nlohmann::json()) == true;
  const nlohmann::json config = files.json("config_sentence_transformers.json");
  if (const nlohmann::json name = config.value("default_prompt_name", nlohmann::json()); name.is_string())
    sequence.prompt = config.at("prompts").at(name.get<std::string>());
  if (!sequence.prompt.empty() &&
      files.json("1_Pooling/config.json").value("include_prompt", nlohmann::json()) == false)
    warn(fmt::format("{}: its prompt is pooled with each text, so its vectors differ from sentence-transformers'.",
                     files.name()));
} catch (const nlohmann::json::exception& error) {
  fail("{}: its settings for sentence-transformers cannot be used: {}.", files.name(),
       without_json_prefix(error.what()));
}

}  // namespace

Schema::Sequence with_tokenizer(Schema::Sequence sequence, const ModelSource& source, std::string_view key) {
  const SubwordTokenizer tokenizer(source);
  sequence.tokenizer = source;
  sequence.subwords = tokenizer.size();
  take_sentence_settings(sequence, ModelFiles(source));
  if (!sequence.max_length) sequence.max_length = tokenizer.usual_max_length().value_or(512);
  if (sequence.max_length <= tokenizer.frame_length()) {
    fail("{}: max_length must be above {}, since it counts the special tokens around each text.", key,
         tokenizer.frame_length());
  }
  return sequence;
}

bool is_another_vocabulary(const ModelSource& tokenizer, const ModelSource& model) try {
  return tokenizer.text != model.text &&
         SubwordTokenizer(tokenizer).vocabulary() != SubwordTokenizer(model).vocabulary();
} catch (const InputError&) {
  return false;
}

EncodedSequences encode_subwords(const Categories& texts, const Schema::Sequence& sequence) {
  SubwordTokenizer tokenizer(sequence.tokenizer);
  if (tokenizer.size() != sequence.subwords)
    tokenizer = SubwordTokenizer(sequence.tokenizer, /*knows_camembert=*/false);
  if (tokenizer.size() != sequence.subwords) {
    fail("{}: its tokenizer has {} tokens, but had {} in training. Put that one back.", sequence.tokenizer.text,
         tokenizer.size(), sequence.subwords);
  }
  return encode_subwords(texts, tokenizer, sequence);
}

EncodedSequences encode_subwords(const Categories& texts, const SubwordTokenizer& tokenizer,
                                 const Schema::Sequence& sequence) {
  const int64_t max_length = sequence.max_length.value_or(INT64_MAX);
  std::vector<SubwordTokenizer::Encoded> encoded(texts.names.size());
  at::parallel_for(0, std::ssize(encoded), 16, [&](int64_t first, int64_t end) {
    for (int64_t i = first; i < end; ++i)
      encoded[i] = tokenizer.encode(sequence.prompt + texts.names[i], max_length, sequence.lowers);
  });
  std::vector<int32_t> pool;
  std::vector<int64_t> spans{0, 0};  // of a blank
  for (const auto& [ids, cut_tokens] : encoded) {
    spans.insert(spans.end(), {std::ssize(pool), std::ssize(ids) + cut_tokens});
    pool.insert(pool.end(), ids.begin(), ids.end());
  }
  return {to_tensor(spans).view({-1, 2}).index_select(0, texts.codes + 1), to_tensor(pool)};
}

}  // namespace graphfit
