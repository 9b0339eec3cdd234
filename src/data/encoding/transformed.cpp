#include "data/encoding/transformed.h"

#include <ATen/ATen.h>

#include "core/fail.h"
#include "data/columns/columns.h"
#include "data/columns/sparse_columns.h"
#include "data/preparation/task_rules.h"
#include "graph/storage.h"

namespace graphfit {
namespace {

constexpr const char* row_before = "row_before";

void check_result(const Graph& before, const Graph& after, const std::string& name, bool follows_edges) {
  if (after.num_graphs() != before.num_graphs() || after.num_sources() != after.num_targets())
    fail("the transform {} changed the number of graphs, so the labels no longer fit.", name);
  for (const Level level : {Level::node, Level::edge}) {
    if ((level == Level::edge && !follows_edges) || after.attribute(level, row_before).defined()) continue;
    fail(
        "the transform {} dropped the {} attribute \"{}\", through which labels follow their rows. Keep every "
        "attribute.",
        name, name_of(level), row_before);
  }
}

bool keeps_features_sparse(const Recipe<Transform>& step) {
  return is_among(step.name(), {"undirected", "add_loops", "remove_loops", "deduplicate", "remove_edges",
                                "largest_component", "reverse_cuthill_mckee", "normalize_rows"});
}

/// Numeric widths come from the graph, since a transform may add features.
FeatureLayout layout_of(const Graph& graph, const Schema& schema, Level level) {
  FeatureLayout layout{.is_sparse = level == Level::node && is_sparse(graph, attribute::numeric)};
  if (layout.is_sparse) {
    layout.numeric = feature_width(graph, attribute::numeric);
  } else if (const Tensor numeric = graph.attribute(level, attribute::numeric); numeric.defined()) {
    layout.numeric = numeric.size(1);
  }
  for (const Schema::Feature& feature : schema.features) {
    if (feature.column.level == level && feature.column.type == ColumnType::categorical && !is_relation_type(feature)) {
      layout.categories.push_back(std::ssize(feature.column.categories));
    }
  }
  return layout;
}

}  // namespace

DataShape shape_of(const Transformed& data, const Schema& schema) {
  DataShape shape{.node = layout_of(data.graph, schema, Level::node),
                  .edge = layout_of(data.graph, schema, Level::edge),
                  .graph = layout_of(data.graph, schema, Level::graph),
                  .has_edge_weights = data.graph.attribute(Level::edge, attribute::weight).defined(),
                  .mean_log_degree = data.mean_log_degree};
  for (const Schema::Sequence& sequence : schema.sequences) {
    const bool is_text = sequence.tokens != Tokens::numbers;
    const int64_t ids = sequence.tokenizer ? sequence.subwords : token::first + std::ssize(sequence.vocabulary);
    shape.sequences.push_back({is_text ? ids : 0, std::ssize(sequence.scales)});
  }
  for (const Schema::Feature& feature : schema.features) {
    if (is_relation_type(feature)) shape.relations = std::ssize(feature.column.categories);
  }
  return with_outputs(std::move(shape), schema);
}

DataShape with_outputs(DataShape shape, const Schema& schema) {
  shape.output_level = schema.task->level();
  shape.outputs = schema.outputs();
  shape.scores_links = rules_of(schema.task).holds_out_edges();
  shape.decodes = schema.target_sequence.has_value();
  for (const Schema::Feature& target : schema.targets) {
    if (target.deviations.empty()) continue;
    std::ranges::copy(target.means, std::back_inserter(shape.output_means));
    std::ranges::copy(target.deviations, std::back_inserter(shape.output_deviations));
  }
  return shape;
}

Transformed transform(const Graph& encoded, const DataOptions& options, const TrainingRows& training,
                      std::vector<std::vector<double>>& fitted, bool follows_edges) {
  const bool has_transforms = !options.transforms.empty();
  Attributes attributes = encoded.attributes();
  if (follows_edges) attributes.edge[row_before] = at::arange(encoded.num_edges());
  if (has_transforms) attributes.node[row_before] = at::arange(encoded.num_nodes());
  for (const Level level : {Level::node, Level::edge, Level::graph}) {
    if (has_transforms || level == Level::node)
      attributes.at(level)[attribute::training] = training.at(static_cast<size_t>(level));
  }

  Graph graph = encoded.with_attributes(std::move(attributes));
  if (options.undirected) graph = make_undirected(graph);
  if (encoded.storage().is_mapped && (has_transforms || !graph.storage().is_mapped))
    warn("data.transforms and data.undirected copy a converted graph into memory. graphfit convert has --undirected.");
  for (size_t i = 0; i < options.transforms.size(); ++i) {
    const auto change = options.transforms[i].make();
    if (!keeps_features_sparse(options.transforms[i])) {
      graph = made_dense(graph, attribute::numeric, "data.transforms",
                         fmt::format("Without {}, they stay sparse", options.transforms[i].name()));
    }
    if (i == fitted.size()) fitted.push_back(change->fit(graph));
    const Graph before = std::exchange(graph, change->apply(graph, fitted[i]));
    check_result(before, graph, options.transforms[i].name(), follows_edges);
  }

  Transformed result{{}, graph.attribute(Level::node, row_before), graph.attribute(Level::edge, row_before)};
  if (result.node_rows.defined() && result.node_rows.equal(at::arange(encoded.num_nodes()))) result.node_rows.reset();
  Tensor degrees = at::diff(graph.incoming().offsets);
  if (const Tensor counted = graph.attribute(Level::node, attribute::training); counted.defined())
    degrees = degrees.masked_select(counted);
  if (const auto mean = degrees.to(at::kDouble).log1p_().mean().item<double>(); mean > 0) result.mean_log_degree = mean;

  attributes = graph.attributes();
  for (TensorMap* tensors : {&attributes.node, &attributes.edge, &attributes.graph}) {
    tensors->erase(row_before);
    tensors->erase(attribute::training);
    for (auto& [name, tensor] : *tensors) tensor = tensor.contiguous();
  }
  result.graph = graph.with_attributes(std::move(attributes));
  return result;
}

}  // namespace graphfit
