#include "data/subwords/subword_column.h"

#include <ATen/Parallel.h>

#include "core/fail.h"
#include "core/tensors.h"
#include "data/subwords/subword_tokenizer.h"

namespace graphfit {

Schema::Sequence with_tokenizer(Schema::Sequence sequence, const ModelSource& source, std::string_view key) {
  const SubwordTokenizer tokenizer(source);
  sequence.tokenizer = source;
  sequence.subwords = tokenizer.size();
  if (!sequence.max_length) sequence.max_length = tokenizer.usual_max_length().value_or(512);
  if (sequence.max_length <= tokenizer.frame_length()) {
    fail("{}: max_length must be above {}, since it counts the special tokens around each text.", key,
         tokenizer.frame_length());
  }
  return sequence;
}

EncodedSequences encode_subwords(const Categories& texts, const Schema::Sequence& sequence) {
  const SubwordTokenizer tokenizer(sequence.tokenizer);
  if (tokenizer.size() != sequence.subwords) {
    fail("{}: its tokenizer has {} tokens, but had {} in training. Put that one back.", sequence.tokenizer.text,
         tokenizer.size(), sequence.subwords);
  }
  return encode_subwords(texts, tokenizer, sequence.max_length.value_or(INT64_MAX));
}

EncodedSequences encode_subwords(const Categories& texts, const SubwordTokenizer& tokenizer, int64_t max_length) {
  std::vector<SubwordTokenizer::Encoded> encoded(texts.names.size());
  at::parallel_for(0, std::ssize(encoded), 16, [&](int64_t first, int64_t end) {
    for (int64_t i = first; i < end; ++i) encoded[i] = tokenizer.encode(texts.names[i], max_length);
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
