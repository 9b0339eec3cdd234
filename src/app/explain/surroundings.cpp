#include "app/explain/surroundings.h"

#include <ATen/ATen.h>

#include <unordered_map>

#include "core/tensors.h"
#include "graph/block.h"
#include "graph/sparse_rows.h"
#include "graph/storage.h"
#include "graphfit/graph/features.h"

namespace graphfit {
namespace {

Attributes attributes_at(const Graph& graph, const Tensor& nodes, const Tensor& edges, int64_t member) {
  Attributes attributes = graph.attributes();
  if (is_sparse(graph, attribute::numeric))
    attributes.node[attribute::numeric] = graph.attribute(Level::node, attribute::numeric);
  for (auto& [name, rows] : attributes.node) rows = rows.index_select(0, nodes);
  for (auto& [name, rows] : attributes.edge) rows = rows.index_select(0, edges);
  for (auto& [name, rows] : attributes.graph) rows = rows.narrow(0, member, 1);
  return attributes;
}

}  // namespace

Graph member_of(const Graph& collection, int64_t member) {
  if (collection.num_graphs() == 1) return collection;
  const auto rows_of_member = [&](Level level) {
    return std::pair(first_row(collection, level, member), first_row(collection, level, member + 1));
  };
  const auto [first_node, end_node] = rows_of_member(Level::node);
  const auto [first_edge, end_edge] = rows_of_member(Level::edge);
  const Csr& all = collection.incoming();
  return Graph::from_csr(
      {all.offsets.slice(0, first_node, end_node + 1) - first_edge,
       all.indices.slice(0, first_edge, end_edge) - first_node},
      end_node - first_node,
      attributes_at(collection, at::arange(first_node, end_node), at::arange(first_edge, end_edge), member));
}

Surroundings::Surroundings(Graph whole, std::optional<int64_t> center, int64_t hops)
    : whole_(std::move(whole)), is_whole_(!center), counts_(hops + 1) {
  std::unordered_map<int64_t, int64_t> places;
  const auto place_of = [&](int64_t node) {
    const auto [entry, is_new] = places.try_emplace(node, std::ssize(nodes_));
    if (is_new) nodes_.push_back(node);
    return entry->second;
  };
  for (int64_t i = 0; i < (center ? 1 : whole_.num_nodes()); ++i) place_of(center.value_or(i));
  const Csr& incoming = whole_.incoming();
  const auto add_edges_into = [&](int64_t count) {
    for (int64_t target = std::ssize(offsets_) - 1; target < count; ++target) {
      const int64_t end = index_at(incoming.offsets, nodes_[target] + 1);
      for (int64_t edge = index_at(incoming.offsets, nodes_[target]); edge < end; ++edge) {
        edges_.push_back(edge);
        sources_.push_back(place_of(index_at(incoming.indices, edge)));
        targets_.push_back(target);
      }
      offsets_.push_back(static_cast<int32_t>(edges_.size()));
    }
  };
  for (int64_t hop = hops; hop >= 0; --hop) {
    counts_[hop] = std::ssize(nodes_);
    if (hop > 0 || is_whole_) add_edges_into(counts_[hop]);
  }
  offsets_.resize(nodes_.size() + 1, offsets_.back());
}

Graph Surroundings::plain() const {
  return Graph::from_csr({to_tensor(offsets_), to_tensor(sources_).to(at::kInt)}, std::ssize(nodes_),
                         attributes_at(whole_, to_tensor(nodes_), to_tensor(edges_), 0));
}

Graph Surroundings::block(int64_t hops, std::vector<int64_t> nodes, std::vector<int32_t> sources) const {
  return make_block(whole_, to_tensor(offsets_).narrow(0, 0, nodes_after(hops) + 1),
                    {std::move(nodes), std::move(sources)}, {to_tensor(edges_).narrow(0, 0, edges_into(hops))});
}

Graph Surroundings::rows_after(int64_t hops) const {
  return block(hops, {nodes_.begin(), nodes_.begin() + nodes_after(hops)}, std::vector<int32_t>(edges_into(hops)));
}

Graph Surroundings::with_a_row_for_each_edge(int64_t hop) const {
  std::vector<int64_t> rows(nodes_.begin(), nodes_.begin() + nodes_after(hop));
  std::vector<int32_t> sources;
  for (int64_t edge = 0; edge < edges_into(hop); ++edge) {
    sources.push_back(static_cast<int32_t>(sources_[edge] == targets_[edge] ? targets_[edge] : std::ssize(rows)));
    rows.push_back(nodes_[sources_[edge]]);
  }
  return block(hop, std::move(rows), std::move(sources));
}

}  // namespace graphfit
