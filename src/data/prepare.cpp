#include "graphfit/data/prepare.h"

#include <ATen/ATen.h>

#include "core/fail.h"
#include "data/columns.h"
#include "data/forecast.h"
#include "data/link_split.h"
#include "data/pair_examples.h"
#include "data/sequence_columns.h"
#include "data/split.h"
#include "data/targets.h"
#include "data/transformed.h"
#include "graph/storage.h"

namespace graphfit {
namespace {

/// The steps that fitting a schema and applying one have in common.
class Preparation {
 public:
  Preparation(const Dataset& dataset, const DataOptions& options, Schema schema, uint64_t seed)
      : dataset_(dataset), options_(options), schema_(std::move(schema)) {
    if (target_kind(schema_.task) == TargetKind::links) {
      split_ = links_.emplace(dataset, options, seed).parts();
    } else {
      labels_ = encode_labels(dataset, schema_);
      split_ = split_rows(dataset, level_, strata_of(labels_, target_kind(schema_.task)), options.split, seed);
    }
    training_ = training_rows(dataset.graph, level_, in_part(split_, train_part),
                              !options.transforms.empty() || !dataset.graph.attributes().edge.empty());
  }

  void fit_schema() {
    if (!links_) fit_targets(schema_, labels_, in_part(split_, train_part));
    for (const SequenceOptions& sequence : options_.sequences) {
      schema_.sequences.push_back(
          fit_sequence(dataset_, Level::node, sequence, training_[0], options_.scaling, "model.encoder"));
      for (const Schema::Feature& target : schema_.targets) {
        if (level_ != Level::node || std::ranges::count(schema_.sequences.back().columns, target.column.name) == 0)
          continue;
        if (!is_decoded()) fail("model.encoder: \"{}\" is the target, so it cannot be an input.", target.column.name);
        warn(fmt::format("column \"{}\" is both read and written, so this model is an auto-encoder.",
                         target.column.name));
      }
    }
    if (is_decoded()) {
      SequenceOptions target = options_.target_sequence;
      target.input = {schema_.targets[0].column.name};
      target.tokens = target.tokens.value_or(Tokens::words);
      schema_.target_sequence =
          fit_sequence(dataset_, level_, target, in_part(split_, train_part), {}, "model.decoder");
    }
    schema_.split_hash = hash_of_split(split_);
    schema_.features = choose_features(dataset_, options_, schema_.task, training_);
    for (const Column& column : dataset_.columns) {
      const bool is_unread =
          column.level == Level::node && holds_sequences(column.type) && !is_named(column, options_.target[0]);
      if (!is_unread || !schema_.features.empty() || !schema_.sequences.empty() || options_.features) continue;
      warn(fmt::format(
          "nothing reads the {1} in column \"{0}\". To use it, set model.encoder to {{type: gru, input: {0}}}.",
          column.name, name_of(column.type)));
    }
  }

  PreparedData finish() && {
    Graph encoded = dataset_.graph.with_attributes(encode_inputs());
    if (links_) {
      // Before the transforms, so that no degree or random walk tells of a held-out link.
      const Tensor is_seen = links_->is_seen();
      encoded = select_edges(encoded, is_seen);
      Tensor& of_edges = training_.at(static_cast<size_t>(Level::edge));
      of_edges = of_edges.masked_select(is_seen);
    }
    const Transformed data =
        transform(encoded, options_, training_, schema_.transforms, level_ == Level::edge && !links_);
    const NodeNames names = [ids = std::make_shared<std::vector<std::string>>(
                                 dataset_.is_collection ? std::vector<std::string>() : dataset_.node_ids),
                             rows = data.node_rows](int64_t node) {
      const int64_t row = rows.defined() ? index_at(rows, node) : node;
      return ids->empty() ? std::to_string(row) : ids->at(row);
    };
    const auto parts = links_ ? links_->examples(data, names) : labelled_parts(data, names);
    DataShape shape = shape_of(data, schema_);
    return {std::move(schema_), std::move(shape),      data.graph, data.node_rows, parts[0], parts[1],
            parts[2],           hash_of_split(split_), cut_tokens_};
  }

 private:
  using Parts = std::array<std::shared_ptr<const Examples>, 3>;

  static Tensor in_part(const Tensor& split, Part part) { return split.eq(static_cast<int>(part)); }

  bool is_decoded() const { return target_kind(schema_.task) == TargetKind::sequence; }

  Attributes encode_inputs() {
    Attributes attributes = encode_features(dataset_, schema_, options_.repair);
    const auto encode = [&](Level level, const Schema::Sequence& sequence, const std::string& name) {
      const EncodedSequences encoded = encode_sequence(dataset_, level, sequence);
      attributes.pools[name] = encoded.pool;
      cut_tokens_ += encoded.cut_tokens;
      return encoded.spans;
    };
    for (size_t i = 0; i < schema_.sequences.size(); ++i)
      attributes.node[attribute::sequence(i)] = encode(Level::node, schema_.sequences[i], attribute::sequence(i));
    if (is_decoded()) target_spans_ = encode(level_, schema_.target_sequence.value(), attribute::target_tokens);
    return attributes;
  }

  Parts labelled_parts(const Transformed& data, const NodeNames& names) const {
    const Tensor moved = level_ == Level::graph ? Tensor() : level_ == Level::node ? data.node_rows : data.edge_rows;
    Parts parts;
    for (const Part part : {train_part, val_part, test_part}) {
      Tensor is_member = in_part(split_, part) & is_labelled(labels_);
      if (moved.defined()) is_member = at::constant_pad_nd(is_member, {1, 0}).index_select(0, moved + 1);
      Labelled own{level_, is_member.nonzero().flatten(), {}, {}};
      own.dataset_rows = moved.defined() ? moved.index_select(0, own.rows) : own.rows;
      own.targets = (is_decoded() ? target_spans_ : labels_)
                        .index_select(0, own.dataset_rows)
                        .to(labels_.is_floating_point() ? at::kFloat : at::kLong);
      if (dataset_.is_collection) {
        parts.at(part) = graph_examples(data.graph, std::move(own), dataset_.graph_ids);
      } else {
        parts.at(part) = (level_ == Level::node ? node_examples : edge_examples)(data.graph, std::move(own), names);
      }
    }
    return parts;
  }

  const Dataset& dataset_;
  const DataOptions& options_;
  Schema schema_;
  Level level_ = level_of(schema_.task);
  std::optional<LinkSplit> links_;  // in link prediction, in place of the labels
  Tensor labels_;
  Tensor target_spans_;
  int64_t cut_tokens_ = 0;
  Tensor split_;
  TrainingRows training_;
};

}  // namespace

PreparedData prepare(const Dataset& dataset, const DataOptions& options, Task task, uint64_t seed) {
  check_options(options, "data");
  if (task == Task::forecasting) return prepare_forecast(dataset, options, {task});
  Preparation preparation(dataset, options, {task, choose_targets(dataset, options, task)}, seed);
  preparation.fit_schema();
  return std::move(preparation).finish();
}

PreparedData prepare(const Dataset& dataset, const DataOptions& options, Schema schema, uint64_t seed) {
  if (schema.transforms.size() != options.transforms.size()) {
    fail("data.transforms: the schema was fitted with {}, but these options have {}. Use the run's own.",
         schema.transforms.size(), options.transforms.size());
  }
  if (schema.task == Task::forecasting) return prepare_forecast(dataset, options, std::move(schema));
  return Preparation(dataset, options, std::move(schema), seed).finish();
}

}  // namespace graphfit
