#include "graphfit/data/prepare.h"

#include <ATen/ATen.h>

#include "core/fail.h"
#include "core/tensors.h"
#include "core/text.h"
#include "data/categories.h"
#include "data/columns.h"
#include "data/forecast.h"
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
      : dataset_(dataset), options_(options), schema_(std::move(schema)), seed_(seed) {
    if (target_kind(schema_.task) == TargetKind::links) {
      split_links();
    } else {
      labels_ = encode_labels(dataset, schema_);
      split_ = split_rows(dataset, level_, strata_of(labels_, target_kind(schema_.task)), options.split, seed);
    }
    training_ = training_rows(dataset.graph, level_, in_part(split_, train_part));
  }

  void fit_schema() {
    if (labels_.defined()) fit_targets(schema_, labels_, in_part(split_, train_part));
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
          column.level == Level::node && column.type == ColumnType::text && !is_named(column, options_.target[0]);
      if (!is_unread || !schema_.features.empty() || !schema_.sequences.empty() || options_.features) continue;
      warn(fmt::format(
          "nothing reads the text in column \"{0}\". To use it, set model.encoder to {{type: gru, input: {0}}}.",
          column.name));
    }
  }

  PreparedData finish() && {
    Graph encoded = dataset_.graph.with_attributes(encode_inputs());
    if (!labels_.defined()) {
      // Before the transforms, so that no degree or random walk tells of a held-out link.
      const Tensor is_seen = split_.le(static_cast<int>(train_part)) & split_.ne(no_link);
      encoded = select_edges(encoded, is_seen);
      Tensor& of_edges = training_.at(static_cast<size_t>(Level::edge));
      of_edges = of_edges.masked_select(is_seen);
    }
    const Transformed data =
        transform(encoded, options_, training_, schema_.transforms, level_ == Level::edge && labels_.defined());
    const NodeNames names = [ids = std::make_shared<std::vector<std::string>>(
                                 dataset_.is_collection ? std::vector<std::string>() : dataset_.node_ids),
                             rows = data.node_rows](int64_t node) {
      const int64_t row = rows.defined() ? index_at(rows, node) : node;
      return ids->empty() ? std::to_string(row) : ids->at(row);
    };
    const auto parts = labels_.defined() ? labelled_parts(data, names) : link_parts(data, names);
    DataShape shape = shape_of(data, schema_);
    return {std::move(schema_), std::move(shape),      data.graph, data.node_rows, parts[0], parts[1],
            parts[2],           hash_of_split(split_), cut_tokens_};
  }

 private:
  static constexpr int no_link = -2;  // in `split_`, an edge that the model does not see either

  using Parts = std::array<std::shared_ptr<const Examples>, 3>;

  static Tensor in_part(const Tensor& split, Part part) { return split.eq(static_cast<int>(part)); }

  bool is_decoded() const { return target_kind(schema_.task) == TargetKind::sequence; }

  Attributes encode_inputs() {
    Attributes attributes = encode_features(dataset_, schema_);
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

  /// bool [edges] The rows whose target says 0 or false, in a table that lists links and non-links together.
  Tensor find_non_links() const {
    Tensor found = at::zeros({dataset_.graph.num_edges()}, at::kBool);
    const Column* column = dataset_.find(Level::edge, options_.target[0]);
    if (column == nullptr || dataset_.values(*column).numel() != found.numel()) return found;
    const Categories values = categorize(dataset_, *column);
    for (int32_t code = 0; values.names.size() == 2 && code < 2; ++code) {
      const std::string word = lower_case(values.names[code]);
      if (word == "0" || word == "false" || word == "no") found = values.codes.eq(code);
    }
    if (const auto count = found.sum().item<int64_t>(); count > 0) {
      warn(fmt::format("{} with a {} of 0 or false count as no links and are left out; negatives are drawn afresh.",
                       counted(count, "edge"), column->name));
    }
    return found;
  }

  /// All edges between two nodes are one link. Where a split column disagrees on them, the later part wins.
  void split_links() {
    if (dataset_.is_collection) {
      fail(
          "task: link_prediction needs one graph, but {} has {}. To label edges within many graphs, use "
          "edge_classification.",
          dataset_.name, dataset_.graph.num_graphs());
    }
    const Tensor is_loop = dataset_.graph.with_attributes({}).edge_targets().eq(dataset_.graph.incoming().indices);
    const Tensor is_no_link = find_non_links();
    const Tensor is_left_out = is_loop | is_no_link;
    const Tensor split = split_rows(dataset_, Level::edge, -is_left_out.to(at::kInt), options_.split, seed_);
    const Tensor pairs = pair_of_each_edge(dataset_.graph);
    split_ = largest_by_pair(split.masked_fill(is_left_out, -1), pairs)
                 .index_select(0, pairs)
                 .masked_fill_(is_no_link, no_link);
    link_edges_ = largest_by_pair(at::arange(pairs.numel()).masked_fill_(is_left_out, -1), pairs);
    link_edges_ = link_edges_.masked_select(link_edges_.ge(0));
  }

  Parts link_parts(const Transformed& data, const NodeNames& names) const {
    const Graph structure = dataset_.graph.with_attributes({});
    Tensor ends = at::stack({structure.incoming().indices, structure.edge_targets()}, 1)
                      .index_select(0, link_edges_)
                      .to(at::kLong);
    if (data.node_rows.defined()) {
      const Tensor places = at::full({structure.num_nodes()}, -1, at::kLong);
      ends = places.index_copy_(0, data.node_rows, at::arange(data.graph.num_nodes())).take(ends);
    }
    const Tensor is_link = ends.ge(0).all(1);
    const Tensor is_lost = ~is_link & split_.index_select(0, link_edges_).gt(static_cast<int>(train_part));
    if (const auto lost = is_lost.sum().item<int64_t>(); lost > 0) {
      warn(
          fmt::format("the transforms removed an end of {}, which will not be scored. Those to nodes with no other "
                      "edge are the hardest, so scores may look better than they are.",
                      counted(lost, "held-out link")));
    }
    const Tensor edges = link_edges_.masked_select(is_link);
    const uint64_t seed = options_.split && options_.split->seed ? *options_.split->seed : seed_;
    return link_examples(data.graph, {ends.index({is_link}), edges, split_.index_select(0, edges)}, options_.negatives,
                         RandomKey(seed).with("negatives"), names);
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
  uint64_t seed_;
  Level level_ = level_of(schema_.task);
  Tensor labels_;      // undefined in link prediction
  Tensor link_edges_;  // there, one edge for each pair of nodes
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
