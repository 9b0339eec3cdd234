#include "graphfit/data/prepare.h"

#include <ATen/ATen.h>

#include "core/fail.h"
#include "data/pair_examples.h"
#include "data/split.h"
#include "data/targets.h"
#include "data/transformed.h"
#include "graph/storage.h"

namespace graphfit {
namespace {

/// Numeric widths come from the graph, since a transform may add features.
FeatureLayout layout_of(const Graph& graph, const Schema& schema, Level level) {
  const Tensor numeric = graph.attribute(level, attribute::numeric);
  FeatureLayout layout{numeric.defined() ? numeric.size(1) : 0};
  for (const Schema::Feature& feature : schema.features) {
    if (feature.column.level == level && feature.column.type != ColumnType::numeric && !is_relation_type(feature)) {
      layout.categories.push_back(std::ssize(feature.column.categories));
    }
  }
  return layout;
}

DataShape shape_of(const Transformed& data, const Schema& schema) {
  DataShape shape{.node = layout_of(data.graph, schema, Level::node),
                  .edge = layout_of(data.graph, schema, Level::edge),
                  .graph = layout_of(data.graph, schema, Level::graph),
                  .output_level = level_of(schema.task),
                  .outputs = schema.outputs(),
                  .scores_links = target_kind(schema.task) == TargetKind::links,
                  .has_edge_weights = data.graph.attribute(Level::edge, attribute::weight).defined(),
                  .mean_log_degree = data.mean_log_degree};
  for (const Schema::Feature& target : schema.targets) {
    if (target.deviations.empty()) continue;
    std::ranges::copy(target.means, std::back_inserter(shape.output_means));
    std::ranges::copy(target.deviations, std::back_inserter(shape.output_deviations));
  }
  for (const Schema::Feature& feature : schema.features) {
    if (is_relation_type(feature)) shape.relations = std::ssize(feature.column.categories);
  }
  return shape;
}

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
    schema_.features = choose_features(dataset_, options_, schema_.task, training_);
  }

  PreparedData finish() && {
    Graph encoded = dataset_.graph.with_attributes(encode_features(dataset_, schema_));
    if (!labels_.defined()) {
      // Before the transforms, so that no degree or random walk tells of a held-out link.
      const Tensor is_seen = split_.le(static_cast<int>(train_part));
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
    return {std::move(schema_), std::move(shape), data.graph, data.node_rows, parts[0], parts[1], parts[2]};
  }

 private:
  using Parts = std::array<std::shared_ptr<const Examples>, 3>;

  static Tensor in_part(const Tensor& split, Part part) { return split.eq(static_cast<int>(part)); }

  /// All edges between two nodes are one link. Where a split column disagrees on them, the later part wins.
  void split_links() {
    if (dataset_.is_collection) {
      fail(
          "task: link_prediction needs one graph, but {} has {}. To label edges within many graphs, use "
          "edge_classification.",
          dataset_.name, dataset_.graph.num_graphs());
    }
    const Tensor is_loop = dataset_.graph.with_attributes({}).edge_targets().eq(dataset_.graph.incoming().indices);
    const Tensor split = split_rows(dataset_, Level::edge, -is_loop.to(at::kInt), options_.split, seed_);
    const Tensor pairs = pair_of_each_edge(dataset_.graph);
    split_ = largest_by_pair(split, pairs).index_select(0, pairs).masked_fill_(is_loop, -1);
    link_edges_ = largest_by_pair(at::arange(pairs.numel()), pairs);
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
    const Tensor is_link = ends.ge(0).all(1) & ends.select(1, 0).ne(ends.select(1, 1));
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
      own.targets = labels_.index_select(0, own.dataset_rows).to(labels_.is_floating_point() ? at::kFloat : at::kLong);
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
  Tensor split_;
  TrainingRows training_;
};

}  // namespace

PreparedData prepare(const Dataset& dataset, const DataOptions& options, Task task, uint64_t seed) {
  check_options(options, "data");
  Preparation preparation(dataset, options, {task, choose_targets(dataset, options, task)}, seed);
  preparation.fit_schema();
  return std::move(preparation).finish();
}

PreparedData prepare(const Dataset& dataset, const DataOptions& options, Schema schema, uint64_t seed) {
  if (schema.transforms.size() != options.transforms.size()) {
    fail("data.transforms: the schema was fitted with {}, but these options have {}. Use the run's own.",
         schema.transforms.size(), options.transforms.size());
  }
  return Preparation(dataset, options, std::move(schema), seed).finish();
}

}  // namespace graphfit
