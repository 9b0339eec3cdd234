#pragma once

#include <optional>
#include <string>
#include <vector>

#include "graphfit/core/fields.h"
#include "graphfit/core/model_source.h"
#include "graphfit/graph/graph.h"

// A column of sequences is a pool of tokens in `Attributes::pools`, and under the same name a node attribute of int64
// [nodes, 2] with each node's start and length there. A pool is int32 [tokens] for text, and float32 [steps, channels]
// for numbers. Packs copy only the spans, so a window of a series is a view of it.

namespace graphfit {

namespace attribute {
/// What the model's encoder of that index reads.
inline std::string sequence(size_t index) { return "sequence" + std::to_string(index); }
/// The pool that the targets of a decoder point into.
inline constexpr const char* target_tokens = "target_tokens";
}  // namespace attribute

/// The ids that come before a vocabulary's own.
namespace token {
inline constexpr int32_t unknown = 0;
inline constexpr int32_t boundary = 1;  ///< starts and ends what a decoder writes
inline constexpr int32_t first = 2;
}  // namespace token

enum class Tokens {
  words,     ///< runs of letters, digits and underscores, in lower case
  chars,     ///< code points, as they are
  numbers,   ///< a series
  subwords,  ///< those of a pretrained model's tokenizer
};
std::vector<std::string> enum_names(Tokens);

/// How a column becomes sequences.
struct SequenceOptions {
  std::vector<std::string> input{};     ///< a column; for numbers also several, which are the channels
  std::optional<Tokens> tokens{};       ///< words for text, and numbers for a numeric column
  std::optional<int64_t> max_length{};  ///< a text keeps its start, and a series its end
  std::optional<int64_t> min_count{};   ///< in training, for a token to be known: 2 for words, and 1 for chars
  std::optional<int64_t> vocabulary{};  ///< the most tokens to know; the commonest stay
  ModelSource tokenizer{};              ///< for subwords; a pretrained encoder has its own

  /// Every option but `input` and `tokenizer`.
  void describe_tokens(Fields& f);
};

/// Either ids below `vocabulary`, or steps of `channels` numbers.
struct SequenceShape {
  int64_t vocabulary = 0;
  int64_t channels = 0;
};

}  // namespace graphfit
