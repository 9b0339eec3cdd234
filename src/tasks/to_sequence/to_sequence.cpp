#include "tasks/to_sequence/to_sequence.h"

#include "core/fail.h"
#include "core/tensors.h"
#include "data/columns/categories.h"
#include "data/columns/columns.h"
#include "data/encoding/targets.h"
#include "data/preparation/preparation.h"
#include "data/sequences/sequence_columns.h"
#include "tasks/to_sequence/token_shares.h"

namespace graphfit {

void ToSequence::complete(Config& config) const {
  config.model.decoder = config.model.decoder.value_or(DecoderOptions());
  config.data.target_sequence = config.model.decoder->sequence;
  for (const std::string& column : config.data.target) config.data.types.try_emplace(column, ColumnType::text);
}

std::vector<Schema::Feature> ToSequence::choose_targets(const Dataset& dataset, const DataOptions& options) const {
  if (options.target.size() != 1) fail("data.target: a decoder writes one column, but got {}.", options.target.size());
  return {{{find_target(dataset, options.target[0], level(), "_to_sequence").name, level(), ColumnType::text}}};
}

Tensor ToSequence::encode_targets(const Dataset& dataset, const Schema& schema) const {
  return categorize(dataset, require_column(dataset, schema.targets.at(0).column)).codes;
}

PreparedData ToSequence::prepare(const Dataset& dataset, const DataOptions& options, Schema schema, bool fits,
                                 uint64_t seed) const {
  if (fits) schema.targets = choose_targets(dataset, options);
  const Tensor texts = encode_targets(dataset, schema);
  Preparation steps(dataset, options, std::move(schema), split_rows(dataset, level(), strata(texts), options, seed));
  std::optional<Schema::Sequence>& written = steps.schema().target_sequence;
  if (fits) {
    SequenceOptions target = options.target_sequence;
    target.input = {steps.schema().targets[0].column.name};
    target.tokens = target.tokens.value_or(Tokens::words);
    written = fit_sequence(dataset, level(), target, steps.in_part(train_part), {}, "model.decoder");
    steps.fit_inputs();
  }
  const Tensor spans = steps.add_sequence(level(), written.value(), attribute::target_tokens);
  steps.transform();
  const Parts parts = steps.labelled_parts(spans, is_labelled(texts));
  const Tensor in_training = spans.index({steps.in_part(train_part) & is_labelled(texts)});
  PreparedData data = std::move(steps).finish(parts);
  data.baseline = std::make_shared<Baseline>(
      token_shares(data.graph.attributes().pools.at(attribute::target_tokens), in_training, data.shape.outputs));
  return data;
}

int64_t ToSequence::outputs(const Schema& schema) const {
  return token::first + std::ssize(schema.target_sequence.value().vocabulary);
}

void ToSequence::write_predictions(Predictions& predictions, const Schema& schema) const {
  for (const Tensor& row : predictions.values.nan_to_num(token::boundary).unbind()) {
    std::vector<int32_t> ids = to_vector<int32_t>(row);
    ids.erase(std::ranges::find(ids, token::boundary), ids.end());
    predictions.labels.push_back(schema.target_sequence.value().text_of(ids));
  }
  predictions.values = at::empty({predictions.values.size(0), 0});
}

}  // namespace graphfit
