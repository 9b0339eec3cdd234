#include "graphfit/data/prepare.h"

#include <ATen/ATen.h>

#include "core/fail.h"
#include "data/encoding.h"
#include "data/example_sets.h"
#include "data/split.h"

namespace graphfit {
namespace {

Graph transformed(Graph graph, const DataOptions& options) {
  if (options.undirected) graph = make_undirected(graph);
  for (const Recipe<Transform>& transform : options.transforms) {
    const Graph before = graph;
    graph = transform.make()->apply(before);
    if (graph.num_nodes() != before.num_nodes() ||
        !at::equal(graph.graph_offsets().to(at::kLong), before.graph_offsets().to(at::kLong))) {
      fail("the transform {} changed the nodes or graphs, so the labels no longer fit.", transform.name());
    }
  }
  Attributes attributes = graph.attributes();
  for (const Level level : {Level::node, Level::edge, Level::graph}) {
    for (auto& [name, tensor] : attributes.at(level)) tensor = tensor.contiguous();
  }
  return graph.with_attributes(std::move(attributes));
}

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

PreparedData apply_schema(const Dataset& dataset, const DataOptions& options, Schema schema, const Tensor& labels,
                          const Tensor& split) {
  const Level level = schema.target.level;
  const Graph graph = transformed(dataset.graph.with_attributes(encode_features(dataset, schema)), options);
  const auto examples_of = [&](Part part) {
    const Tensor own = labels.masked_fill(split.ne(static_cast<int>(part)), -1);
    return dataset.is_collection ? graph_examples(graph, own, level, dataset.graph_ids) : node_examples(graph, own);
  };
  DataShape shape{layout_of(graph, schema, Level::node), layout_of(graph, schema, Level::edge),
                  layout_of(graph, schema, Level::graph), level, std::ssize(schema.target.categories)};
  return {std::move(schema),       std::move(shape),      graph,
          examples_of(train_part), examples_of(val_part), examples_of(test_part)};
}

}  // namespace

PreparedData prepare(const Dataset& dataset, const DataOptions& options, Task task, uint64_t seed) {
  Schema schema{task, choose_target(dataset, options, task), {}};
  const Tensor labels = encode_labels(dataset, schema.target);
  const Tensor split = split_rows(dataset, level_of(task), labels, options.split, seed);
  schema.features = choose_features(dataset, options, schema.target, split.eq(static_cast<int>(train_part)));
  return apply_schema(dataset, options, std::move(schema), labels, split);
}

PreparedData prepare(const Dataset& dataset, const DataOptions& options, Schema schema, uint64_t seed) {
  const Tensor labels = encode_labels(dataset, schema.target);
  const Tensor split = split_rows(dataset, schema.target.level, labels, options.split, seed);
  return apply_schema(dataset, options, std::move(schema), labels, split);
}

}  // namespace graphfit
