#pragma once

#include "data/columns/categories.h"
#include "data/sequences/sequence_columns.h"

namespace graphfit {

class SubwordTokenizer;

/// Notes the tokenizer, and takes its model's usual `max_length` if there is none. `key` names the options in messages.
Schema::Sequence with_tokenizer(Schema::Sequence sequence, const ModelSource& source, std::string_view key);

/// False also if the model has no tokenizer that can be read.
bool is_another_vocabulary(const ModelSource& tokenizer, const ModelSource& model);

/// Each distinct text is cut into pieces once, on all threads. The spans have the lengths before `max_length`.
EncodedSequences encode_subwords(const Categories& texts, const SubwordTokenizer& tokenizer,
                                 const Schema::Sequence& sequence);
EncodedSequences encode_subwords(const Categories& texts, const Schema::Sequence& sequence);

}  // namespace graphfit
