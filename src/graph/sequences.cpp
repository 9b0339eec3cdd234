#include "graphfit/graph/sequences.h"

namespace graphfit {

std::vector<std::string> enum_names(Tokens /*tokens*/) { return {"words", "chars", "numbers", "subwords"}; }

void SequenceOptions::describe_tokens(Fields& f) {
  f("tokens", tokens);
  f("max_length", max_length, at_least(1));
  f("min_count", min_count, at_least(1));
  f("vocabulary", vocabulary, at_least(1));
}

}  // namespace graphfit
