#include "data/preparation/preparation.h"

#include <ATen/ATen.h>

#include "core/fail.h"
#include "core/text.h"
#include "data/columns/categories.h"
#include "data/columns/columns.h"
#include "data/examples/pack_columns.h"
#include "data/examples/pair_examples.h"
#include "data/sequences/sequence_columns.h"
#include "graph/storage.h"

namespace graphfit {
namespace {

/// Of columns with one name, that of the task's level.
const Column& find_carried(const Dataset& dataset, const std::string& name, Level of_task) {
  for (const Level level : {of_task, Level::graph, Level::node, Level::edge}) {
    if (const Column* column = dataset.find(level, name)) return *column;
  }
  fail("loss: {} has no column \"{}\". {}", dataset.name, name, suggest(name, column_names(dataset)));
}

Tensor carried_values(const Dataset& dataset, const Column& column, const DataOptions& options) {
  if (type_of(column, options) != ColumnType::numeric) return categorize(dataset, column).codes;
  const Tensor values = numbers_of(dataset, column);
  return checked_floats(dataset, column, values, values.size(1));
}

}  // namespace

NodeNames node_names(const Dataset& dataset, const Transformed& data) {
  return [ids = std::make_shared<std::vector<std::string>>(dataset.is_collection ? std::vector<std::string>()
                                                                                 : dataset.node_ids),
          rows = data.node_rows](int64_t node) {
    const int64_t row = rows.defined() ? index_at(rows, node) : node;
    return ids->empty() ? std::to_string(row) : ids->at(row);
  };
}

Preparation::Preparation(const Dataset& dataset, const DataOptions& options, Schema schema, Tensor split)
    : dataset_(dataset),
      options_(options),
      schema_(std::move(schema)),
      split_(std::move(split)),
      training_(training_rows(dataset.graph, level_, in_part(train_part),
                              !options.transforms.empty() || !dataset.graph.attributes().edge.empty())) {}

void Preparation::fit_inputs() {
  schema_.split_hash = hash_of_split(split_);
  if (dataset_.related) return fit_related(schema_, dataset_, options_, split_);
  for (const SequenceOptions& sequence : options_.sequences) {
    schema_.sequences.push_back(
        fit_sequence(dataset_, Level::node, sequence, training_[0], options_.scaling, "model.encoder"));
    for (const Schema::Feature& target : all_targets(schema_)) {
      if (target.column.level != Level::node ||
          std::ranges::count(schema_.sequences.back().columns, target.column.name) == 0)
        continue;
      if (!schema_.target_sequence)
        fail("model.encoder: \"{}\" is the target, so it cannot be an input.", target.column.name);
      warn(
          fmt::format("column \"{}\" is both read and written, so this model is an auto-encoder.", target.column.name));
    }
  }
  schema_.features = choose_features(dataset_, options_, schema_, training_);
}

std::vector<Schema::Feature> Preparation::own_features() const {
  if (!dataset_.related || !dataset_.related->questions.file.empty()) return schema_.features;
  std::vector<Schema::Feature> features = schema_.related->tables.at(dataset_.related->questions.table).features;
  std::erase_if(features,
                [&](const Schema::Feature& own) { return dataset_.find(Level::node, own.column.name) == nullptr; });
  return features;
}

Tensor Preparation::add_sequence(Level level, const Schema::Sequence& sequence, const std::string& pool) {
  const EncodedSequences encoded = encode_sequence(dataset_, level, sequence);
  added_.pools[pool] = encoded.pool;
  cut_tokens_ += encoded.cut_tokens;
  return encoded.spans;
}

const Transformed& Preparation::transform(const Tensor& kept_edges) {
  for (const std::string& name : options_.columns) {
    const Column& column = find_carried(dataset_, name, level_);
    add_attribute(column.level, column_attribute(name), carried_values(dataset_, column, options_));
  }
  if (dataset_.related) {
    related_.emplace(dataset_, dataset_.related->questions, options_, schema_, split_, std::move(added_));
    cut_tokens_ += related_->cut_tokens();
    return data_ = related_->data();
  }
  Attributes attributes = encode_features(dataset_, schema_, options_.repair);
  for (size_t i = 0; i < schema_.sequences.size(); ++i)
    attributes.node[attribute::sequence(i)] = add_sequence(Level::node, schema_.sequences[i], attribute::sequence(i));
  for (const Level level : {Level::node, Level::edge, Level::graph}) attributes.at(level).merge(added_.at(level));
  attributes.pools.merge(added_.pools);

  Graph encoded = dataset_.graph.with_attributes(std::move(attributes));
  if (kept_edges.defined()) {
    // Before the transforms, so that no degree or random walk tells of a held-out edge.
    encoded = select_edges(encoded, kept_edges);
    Tensor& of_edges = training_.at(static_cast<size_t>(Level::edge));
    of_edges = of_edges.masked_select(kept_edges);
  }
  return data_ = graphfit::transform(encoded, options_, training_, schema_.transforms,
                                     level_ == Level::edge && !kept_edges.defined());
}

Parts Preparation::labelled_parts(const Tensor& targets, const Tensor& is_example) const {
  const Tensor moved = level_ == Level::graph ? Tensor() : level_ == Level::node ? data_.node_rows : data_.edge_rows;
  const NodeNames names = node_names(dataset_, data_);
  Parts parts;
  for (const Part part : {train_part, val_part, test_part}) {
    Tensor is_member = in_part(part) & is_example;
    if (moved.defined()) is_member = at::constant_pad_nd(is_member, {1, 0}).index_select(0, moved + 1);
    Labelled own{level_, is_member.nonzero().flatten(), {}, {}};
    own.dataset_rows = moved.defined() ? moved.index_select(0, own.rows) : own.rows;
    own.targets = targets.index_select(0, own.dataset_rows).to(targets.is_floating_point() ? at::kFloat : at::kLong);
    if (related_) {
      parts.at(part) = related_->examples(own.rows, own.targets, part);
    } else if (dataset_.is_collection) {
      parts.at(part) = graph_examples(data_.graph, std::move(own), dataset_.graph_ids);
    } else {
      parts.at(part) = (level_ == Level::node ? node_examples : edge_examples)(data_.graph, std::move(own), names);
    }
  }
  return parts;
}

PreparedData Preparation::finish(const Parts& parts) && {
  DataShape shape = related_ ? related_->shape(schema_) : shape_of(data_, schema_);
  return {std::move(schema_), std::move(shape), data_.graph,           data_.node_rows, parts[0],
          parts[1],           parts[2],         hash_of_split(split_), cut_tokens_};
}

}  // namespace graphfit
