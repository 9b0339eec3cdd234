#include "graphfit/graph/edit.h"

#include <array>

#include "core/fail.h"
#include "core/long_vector.h"
#include "core/tensors.h"
#include "graph/sparse_rows.h"
#include "graph/storage.h"
#include "graphfit/graph/features.h"

namespace graphfit {
namespace {

/// A copy without attributes, which keeps derived tensors off the caller's graph.
Graph editable_structure(const char* function, const Graph& graph) {
  if (graph.num_sources() != graph.num_targets() || !graph.device().is_cpu()) {
    fail("{} needs a graph on the CPU whose sources and targets are the same nodes.", function);
  }
  return graph.with_attributes({});
}

void select_rows(TensorMap& tensors, const Tensor& rows) {
  for (auto& [name, tensor] : tensors) tensor = tensor.index_select(0, rows);
}

at::Scalar blank_of(std::string_view name, const Tensor& values) {
  if (name == attribute::weight) return 1;
  return values.is_floating_point() || values.scalar_type() == at::kBool ? 0 : -1;
}

}  // namespace

Graph select_edges(const Graph& graph, const Tensor& edges) {
  const Graph structure = editable_structure("select_edges", graph);
  const Tensor kept = edges.scalar_type() == at::kBool ? edges.nonzero().flatten() : edges;
  Attributes attributes = graph.attributes();
  select_rows(attributes.edge, kept);
  return Graph::from_edges(graph.incoming().indices.index_select(0, kept),
                           structure.edge_targets().index_select(0, kept), graph.num_nodes(), std::move(attributes),
                           graph.graph_offsets());
}

Graph select_nodes(const Graph& graph, const Tensor& nodes) {
  const Graph structure = editable_structure("select_nodes", graph);
  const Tensor members = structure.node_graphs().index_select(0, nodes).to(at::kLong);
  const Tensor place = at::full({graph.num_nodes()}, -1, at::kLong).index_copy_(0, nodes, at::arange(nodes.numel()));
  if (at::diff(members).lt(0).any().item<bool>() || place.ge(0).sum().item<int64_t>() != nodes.numel())
    fail("select_nodes needs each node at most once, and the graphs in their order.");

  const Tensor sources = place.index_select(0, graph.incoming().indices);
  const Tensor targets = place.index_select(0, structure.edge_targets());
  const Tensor kept = (sources.ge(0) & targets.ge(0)).nonzero().flatten();
  Attributes attributes = graph.attributes();
  select_rows(attributes.node, nodes);
  select_rows(attributes.edge, kept);
  return Graph::from_edges(sources.index_select(0, kept), targets.index_select(0, kept), nodes.numel(),
                           std::move(attributes), at::searchsorted(members, at::arange(graph.num_graphs() + 1)));
}

Graph add_edges(const Graph& graph, const Tensor& sources, const Tensor& targets) {
  const Graph structure = editable_structure("add_edges", graph);
  Attributes attributes = graph.attributes();
  for (auto& [name, tensor] : attributes.edge) {
    std::vector<int64_t> shape = tensor.sizes().vec();
    shape[0] = sources.numel();
    tensor = at::cat({tensor, at::full(shape, blank_of(name, tensor), tensor.options())});
  }
  return Graph::from_edges(at::cat({graph.incoming().indices, sources}), at::cat({structure.edge_targets(), targets}),
                           graph.num_nodes(), std::move(attributes), graph.graph_offsets());
}

Graph make_undirected(const Graph& graph) {
  if (const auto& known = graph.storage().outgoing; known && known->indices.is_same(graph.incoming().indices))
    return graph;
  const Graph structure = editable_structure("make_undirected", graph);
  const Tensor sources = graph.incoming().indices;
  const Tensor targets = structure.edge_targets();

  // The edge j > i has a reverse exactly when j is among the targets of i, which the transpose lists in order.
  LongVector<int64_t> one_way;
  visit_index(sources, [&]<class Index>(Index) {
    const auto from = elements<const Index>(sources);
    const auto to = elements<const Index>(targets);
    const auto offsets = elements<const Index>(structure.outgoing().offsets);
    const auto reached = elements<const Index>(structure.outgoing().indices);
    for (size_t edge = 0; edge < from.size(); ++edge) {
      if (!std::binary_search(reached.begin() + offsets[to[edge]], reached.begin() + offsets[to[edge] + 1], from[edge]))
        one_way.push_back(static_cast<int64_t>(edge));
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

Graph without_duplicates(const Graph& graph) {
  const Graph structure = editable_structure("without_duplicates", graph);
  const Tensor types = graph.attribute(Level::edge, attribute::type);
  const Csr& csr = structure.incoming();
  LongVector<int64_t> kept;
  std::vector<std::array<int64_t, 3>> row;  // source, type, edge
  for (int64_t target = 0; target < graph.num_targets(); ++target) {
    row.clear();
    for (int64_t edge = index_at(csr.offsets, target), end = index_at(csr.offsets, target + 1); edge < end; ++edge)
      row.push_back({index_at(csr.indices, edge), types.defined() ? index_at(types, edge) : 0, edge});
    std::ranges::sort(row);
    for (size_t i = 0; i < row.size(); ++i) {
      if (i == 0 || row[i][0] != row[i - 1][0] || row[i][1] != row[i - 1][1]) kept.push_back(row[i][2]);
    }
  }
  return std::ssize(kept) == graph.num_edges() ? graph : select_edges(graph, to_tensor(kept));
}

Graph without_loops(const Graph& graph) {
  return select_edges(graph, editable_structure("without_loops", graph).edge_targets().ne(graph.incoming().indices));
}

Graph append_features(const Graph& graph, Level level, const Tensor& columns) {
  Attributes attributes = (level == Level::node ? with_dense(graph, attribute::numeric) : graph).attributes();
  Tensor& numeric = attributes.at(level)[attribute::numeric];
  // Not in one expression: when an allocation fails there, g++ 12 can destroy a temporary whose scope has ended.
  if (numeric.defined()) {
    numeric = at::cat({numeric, columns.to(numeric.scalar_type())}, 1);
  } else {
    numeric = columns.to(at::kFloat);
  }
  return graph.with_attributes(std::move(attributes));
}

}  // namespace graphfit
