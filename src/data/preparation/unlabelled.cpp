#include "data/preparation/unlabelled.h"

#include <ATen/ATen.h>

#include "core/fail.h"
#include "data/examples/pair_examples.h"
#include "data/preparation/preparation.h"
#include "data/preparation/related_preparation.h"
#include "data/preparation/task_rules.h"
#include "data/sequences/sequence_columns.h"
#include "io/scratch.h"

namespace graphfit {
namespace {

Part wanted_part(const UnlabelledOptions& wanted) {
  const std::optional<Part> part = part_named(wanted.part.value_or("test"));
  if (!part) fail("--split: is train, val or test, but got \"{}\".", wanted.part.value_or(""));
  return *part;
}

/// Of the rows at the task's level.
Tensor split_as_in_run(const Dataset& dataset, const DataOptions& options, const Schema& schema,
                       const UnlabelledOptions& wanted) {
  const Level level = schema.task->level();
  wanted_part(wanted);
  const bool is_stored = !options.split && own_split(dataset, level) != nullptr;
  const Tensor strata = is_stored ? at::zeros({dataset.graph.count(level)}, at::kInt)
                                  : schema.task->strata(schema.task->encode_targets(dataset, schema));
  Tensor split = split_rows(dataset, level, strata, options, wanted.seed);
  if (!is_stored && hash_of_split(split) != schema.split_hash)
    warn("this is not the run's own data, so its parts are not those of the run.");
  return split;
}

Tensor through(const Tensor& table, const Tensor& rows) { return table.defined() ? table.take(rows) : rows; }

/// A run may have had few labels, and so a budget with no room for a list of all rows.
Tensor outside_budget(const Tensor& rows) { return empty_outside_budget(rows.sizes(), at::kLong).copy_(rows); }

}  // namespace

Transformed encode_unlabelled(const Dataset& dataset, const DataOptions& options, Schema& schema,
                              const Tensor& kept_edges, bool follows_edges, const TensorMap& of_edges) {
  Attributes attributes = encode_features(dataset, schema, options.repair);
  attributes.edge.insert(of_edges.begin(), of_edges.end());
  for (size_t i = 0; i < schema.sequences.size(); ++i) {
    const EncodedSequences encoded = encode_sequence(dataset, Level::node, schema.sequences[i]);
    attributes.node[attribute::sequence(i)] = encoded.spans;
    attributes.pools[attribute::sequence(i)] = encoded.pool;
  }
  Graph graph = dataset.graph.with_attributes(std::move(attributes));
  if (kept_edges.defined()) graph = select_edges(graph, kept_edges);
  const Tensor all = at::ones({graph.num_nodes()}, at::kBool);
  Transformed data =
      transform(graph, options, training_rows(graph, Level::node, all), schema.transforms, follows_edges);
  if (const int64_t lost = graph.num_nodes() - data.graph.num_nodes(); lost > 0)
    warn(fmt::format("data.transforms removes {} of the nodes, which get no prediction.", lost));
  return data;
}

Tensor ends_of_edges(const Graph& graph) {
  return at::stack({graph.incoming().indices, graph.with_attributes({}).edge_targets()}, 1).to(at::kLong);
}

Tensor places_of_edges(const Dataset& dataset) {
  const bool is_known = dataset.edge_places.defined() && dataset.edge_places.numel() == dataset.graph.num_edges();
  return is_known ? dataset.edge_places : at::arange(dataset.graph.num_edges()) * 2;
}

void refuse_part(const Schema& schema) {
  fail("--split: does not go with {} here. graphfit evaluate scores the parts of the run.", schema.task.name());
}

Unlabelled unlabelled_rows(const Dataset& dataset, const DataOptions& options, Schema schema, const Transformed& data,
                           Level level, const UnlabelledOptions& wanted) {
  const NodeNames names = node_names(dataset, data);
  Unlabelled result{{.shape = shape_of(data, schema), .graph = data.graph, .node_rows = data.node_rows}, level};
  const Tensor moved = level == Level::graph ? Tensor() : level == Level::node ? data.node_rows : data.edge_rows;
  const Tensor origins = through(moved, at::arange(data.graph.count(level)));
  Tensor is_wanted = origins.ge(0);  // not a loop that a transform added
  Tensor places = origins;
  if (level == Level::edge && is_wanted.any().item<bool>()) {
    const Tensor given = origins.clamp_min(0);
    const Tensor sources = through(data.node_rows, data.graph.incoming().indices.to(at::kLong));
    places =
        places_of_edges(dataset).take(given) | sources.ne(dataset.graph.incoming().indices.take(given)).to(at::kLong);
    if (!wanted.part) is_wanted &= places.remainder(2).eq(0);  // a score counts the added reverses, but a user has none
  }
  if (wanted.part)
    is_wanted &= split_as_in_run(dataset, options, schema, wanted)
                     .take(origins.clamp_min(0))
                     .eq(static_cast<int>(wanted_part(wanted)));
  Labelled own{level, is_wanted.nonzero().flatten(), origins.masked_select(is_wanted), {}};
  const Tensor order = places.masked_select(is_wanted).argsort(/*stable=*/true, 0, /*descending=*/false);
  own.targets = order.argsort();
  if (level == Level::edge) result.edges = own.dataset_rows.take(order);
  result.rows = level == Level::edge
                    ? through(data.node_rows, ends_of_edges(data.graph).index_select(0, own.rows.take(order)))
                    : own.dataset_rows.take(order);
  for (Tensor* list : {&own.rows, &own.dataset_rows, &own.targets}) *list = outside_budget(*list);
  if (dataset.is_collection || level == Level::graph) {
    result.data.test = graph_examples(data.graph, std::move(own), dataset.graph_ids);
  } else if (level == Level::node) {
    result.data.test = node_examples(data.graph, std::move(own), names);
  } else {
    const Tensor ends = outside_budget(ends_of_edges(data.graph).index_select(0, own.rows));
    result.data.test = std::make_shared<PairExamples>(data.graph, std::move(own), ends, names);
  }
  if (result.rows.size(0) == 0) fail("{}: has no {} to predict for.", dataset.name, name_of(level));
  result.data.train = result.data.val = result.data.test;
  result.data.schema = std::move(schema);
  return result;
}

Unlabelled unlabelled_pairs(const Dataset& dataset, Schema schema, const Transformed& data,
                            const UnlabelledOptions& wanted) {
  Unlabelled result{{.shape = shape_of(data, schema), .graph = data.graph, .node_rows = data.node_rows}, Level::edge};
  result.rows = wanted.pairs;
  if (!wanted.pairs.defined()) {
    const auto [sorted, edges] = places_of_edges(dataset).sort();
    result.edges = edges.masked_select(sorted.remainder(2).eq(0));
    result.rows = ends_of_edges(dataset.graph).index_select(0, result.edges);
  }
  Tensor places = at::arange(dataset.graph.num_nodes());
  if (data.node_rows.defined()) places.fill_(-1).index_copy_(0, data.node_rows, at::arange(data.graph.num_nodes()));
  const Tensor ends = places.take(result.rows);
  const Tensor numbers = outside_budget(ends.ge(0).all(1).nonzero().flatten());
  if (numbers.numel() == 0)
    fail("{}: no pair to score has both its ends in the graph, after data.transforms.", dataset.name);
  result.data.train = result.data.val = result.data.test =
      std::make_shared<PairExamples>(data.graph, Labelled{Level::edge, {}, numbers, numbers},
                                     outside_budget(ends.index_select(0, numbers)), node_names(dataset, data));
  result.data.schema = std::move(schema);
  return result;
}

Unlabelled TaskRules::prepare_unlabelled(const Dataset& dataset, const DataOptions& options, Schema schema,
                                         const UnlabelledOptions& wanted) const {
  if (dataset.related) {
    const Tensor split = wanted.part ? split_as_in_run(dataset, options, schema, wanted) : Tensor();
    return unlabelled_questions(dataset, options, std::move(schema), wanted, split, wanted_part(wanted));
  }
  const Level own = schema.task->level();
  const Level level = wanted.embeddings && own == Level::edge ? Level::node : own;
  if (wanted.part && level != own) refuse_part(schema);
  const Transformed data = encode_unlabelled(dataset, options, schema, {}, level == Level::edge);
  if (!wanted.pairs.defined()) return unlabelled_rows(dataset, options, std::move(schema), data, level, wanted);
  if (shape_of(data, schema).edge.width() > 0 || dataset.is_collection || wanted.part)
    fail(
        "--pairs: goes with one graph, no edge features and no --split. Add the pairs to the edges, with a blank "
        "target.");
  return unlabelled_pairs(dataset, std::move(schema), data, wanted);
}

}  // namespace graphfit
