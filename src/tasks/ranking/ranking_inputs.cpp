#include "tasks/ranking/ranking_inputs.h"

#include "core/fail.h"
#include "core/tensors.h"
#include "data/columns/columns.h"
#include "data/columns/sides.h"
#include "data/preparation/unlabelled.h"
#include "data/sequences/sequence_columns.h"
#include "graph/ranked.h"
#include "graph/storage.h"
#include "graphfit/graph/edit.h"
#include "graphfit/graph/transforms.h"

namespace graphfit {
namespace {

Graph graph_of_messages(const RankedData& data, std::span<const RankedLink> links, Attributes attributes) {
  std::array<LongVector<int32_t>, 3> edges;
  for (const RankedLink& link : links) {
    if (link.part != train_part) continue;
    edges[0].push_back(link.source);
    edges[1].push_back(link.target);
    if (data.has_triples) edges[2].push_back(link.relation);
  }
  if (data.has_triples) attributes.edge[attribute::type] = to_tensor(edges[2]);
  const Graph graph =
      Graph::from_edges(to_tensor(edges[0]), to_tensor(edges[1]), data.graph.num_nodes(), std::move(attributes));
  return data.has_triples ? graph : make_undirected(graph);
}

/// The nodes' columns, on the graph that the model reads.
Dataset nodes_of(const RankedData& data, std::span<const RankedLink> links) {
  const Dataset& given = data.dataset;
  Attributes attributes{.node = given.graph.attributes().node, .pools = given.graph.attributes().pools};
  attributes.node.erase(side_column);
  for (auto& [name, values] : attributes.node)
    values = data.order.defined() ? values.index_select(0, data.order) : values;
  Dataset nodes;
  nodes.name = given.name;
  nodes.graph = graph_of_messages(data, links, std::move(attributes));
  std::ranges::copy_if(given.columns, std::back_inserter(nodes.columns),
                       [](const Column& column) { return column.level == Level::node && column.name != side_column; });
  return nodes;
}

void fit_nodes(Schema& schema, const RankedData& data, std::span<const RankedLink> links, const Dataset& nodes,
               DataOptions options) {
  std::vector<bool> is_linked(data.graph.num_nodes());
  for (const RankedLink& link : links) {
    if (link.part == train_part) is_linked[link.source] = is_linked[link.target] = true;
  }
  auto ranking = std::make_shared<RankingSchema>(RankingSchema{data.ids(), {}, data.relation_names()});
  for (int64_t node = 0; node < std::ssize(is_linked); ++node) {
    if (!is_linked[node]) ranking->unlinked.push_back(node);
  }
  const Tensor trains =
      at::ones({std::ssize(is_linked)}, at::kBool).index_fill_(0, to_tensor(ranking->unlinked), false);
  schema.ranking = std::move(ranking);
  for (const SequenceOptions& sequence : options.sequences)
    schema.sequences.push_back(fit_sequence(nodes, Level::node, sequence, trains, options.scaling, "model.encoder"));
  std::erase_if(options.types, [&](const auto& own) { return data.dataset.find(Level::edge, own.first) != nullptr; });
  schema.features = choose_features(nodes, options, schema, {trains, {}, at::ones({1}, at::kBool)});
}

}  // namespace

RankingInputs::RankingInputs(const RankedData& data, std::span<const RankedLink> links, const DataOptions& options,
                             Schema& schema, bool fits, const TensorMap& pools) {
  const Dataset nodes = nodes_of(data, options.ranking.has_layers ? links : links.first(0));
  if (fits) fit_nodes(schema, data, links, nodes, options);
  const RankingSchema& ranking = *schema.ranking;

  DataOptions encoding = options;
  encoding.undirected = false;
  const auto gives_numbers = [](const Schema::Feature& own) { return own.column.type == ColumnType::numeric; };
  if (!options.tables.empty() && std::ranges::count(options.transforms, "scale", &Recipe<Transform>::name) == 0 &&
      std::ranges::any_of(schema.features, gives_numbers))
    encoding.transforms.push_back(recipe<ScaleFeatures>("scale"));
  Transformed encoded =
      encode_unlabelled(nodes, encoding, schema, {}, /*follows_edges=*/false, nodes.graph.attributes().edge);
  if (encoded.node_rows.defined())
    fail("data.transforms: may not move or remove nodes in {}, since all are candidates. Remove that one.",
         schema.task.name());

  Attributes attributes = encoded.graph.attributes();
  attributes.node[attribute::vector_row] =
      fits ? at::arange(data.graph.num_nodes(), at::kInt) : ranking.rows_of(data.ids());
  attributes.pools.insert(pools.begin(), pools.end());
  graph = encoded.graph.with_attributes(std::move(attributes));
  shape = shape_of(encoded, schema);
  shape.relations = data.has_triples ? count_relations(ranking.relations) : 0;
  shape.ranking = std::make_shared<RankingShape>(RankingShape{
      std::ranges::count(ranking.ids[0], '\n') + std::ranges::count(ranking.ids[1], '\n'), to_tensor(ranking.unlinked),
      count_relations(ranking.relations), data.has_triples, options.ranking.updates_rows, options.ranking.copies});
  // Only messages need a name, and there may be millions.
  names = [ids = schema.ranking, rows = graph.attribute(Level::node, attribute::vector_row)](int64_t node) {
    int64_t left = index_at(rows, node);
    for (const std::string& joined : ids->ids) {
      for (size_t at = 0; left >= 0 && at < joined.size(); at = joined.find('\n', at) + 1) {
        if (left-- == 0) return joined.substr(at, joined.find('\n', at) - at);
      }
    }
    return std::string("with a new id");
  };
}

}  // namespace graphfit
