#include "graphfit/graph/transforms.h"

#include "core/fail.h"
#include "core/tensors.h"
#include "graph/storage.h"
#include "graphfit/graph/features.h"

namespace graphfit {

Graph NormalizeRows::apply(const Graph& graph) const {
  const Tensor x = graph.attribute(Level::node, attribute::numeric);
  if (!x.defined()) fail("normalize_rows needs numeric node features, and this data has none. Remove the transform.");
  Tensor sums = at::norm(x, 1, {1}, /*keepdim=*/true);
  Attributes attributes = graph.attributes();
  attributes.node[attribute::numeric] = x / sums.masked_fill_(sums == 0, 1);
  return graph.with_attributes(std::move(attributes));
}

Graph RemoveEdges::apply(const Graph& graph) const {
  Attributes attributes = graph.attributes();
  for (auto& [name, tensor] : attributes.edge) tensor = tensor.narrow(0, 0, 0).clone();
  const Tensor none = at::empty({0}, at::kInt);
  return Graph::from_edges(none, none, graph.num_nodes(), std::move(attributes), graph.graph_offsets());
}

Graph make_undirected(const Graph& graph) {
  if (graph.num_sources() != graph.num_targets() || !graph.device().is_cpu()) {
    fail("make_undirected needs a graph on the CPU whose sources and targets are the same nodes.");
  }
  const Graph scratch = graph.with_attributes({});  // keeps the derived tensors off the caller's graph
  const Tensor sources = graph.incoming().indices;
  const Tensor targets = scratch.edge_targets();

  // The edge j > i has a reverse exactly when j is among the targets of i, which the transpose lists in order.
  std::vector<int64_t> one_way;
  visit_index(sources, [&]<class Index>(Index) {
    const auto from = elements<const Index>(sources);
    const auto to = elements<const Index>(targets);
    const auto offsets = elements<const Index>(scratch.outgoing().offsets);
    const auto reached = elements<const Index>(scratch.outgoing().indices);
    for (size_t edge = 0; edge < from.size(); ++edge) {
      if (!std::binary_search(reached.begin() + offsets[to[edge]], reached.begin() + offsets[to[edge] + 1],
                              from[edge])) {
        one_way.push_back(static_cast<int64_t>(edge));
      }
    }
  });
  if (one_way.empty()) return graph;

  const Tensor added = to_tensor(one_way);
  const auto extended = [&](const Tensor& kept, const Tensor& mirrored) {
    return at::cat({kept, mirrored.index_select(0, added)});
  };
  Attributes attributes = graph.attributes();
  for (auto& [name, tensor] : attributes.edge) tensor = extended(tensor, tensor);
  return Graph::from_edges(extended(sources, targets), extended(targets, sources), graph.num_nodes(),
                           std::move(attributes), graph.graph_offsets());
}

}  // namespace graphfit
