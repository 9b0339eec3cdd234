// Constructing a graph from outside data, with every index checked once so that kernels need not.

#include <algorithm>
#include <numeric>

#include "core/fail.h"
#include "core/tensors.h"
#include "graph/storage.h"

namespace graphfit {
namespace {

Tensor checked_indices(const Tensor& indices, std::string_view name) {
  if (!indices.defined() || indices.dim() != 1 || !indices.is_cpu() ||
      (indices.scalar_type() != at::kInt && indices.scalar_type() != at::kLong)) {
    fail("{} must be a one-dimensional int32 or int64 tensor on the CPU, but got {} [{}].", name, indices.toString(),
         fmt::join(indices.sizes(), ", "));
  }
  return indices.contiguous();
}

Tensor checked_offsets(const Tensor& given, int64_t total, std::string_view name) {
  Tensor offsets = checked_indices(given, name);
  const bool valid = visit_index(offsets, [&]<class Index>(Index) {
    const auto values = elements<const Index>(offsets);
    return !values.empty() && values.front() == 0 && values.back() == total && std::ranges::is_sorted(values);
  });
  if (!valid) fail("{} must rise from 0 to {} and never fall.", name, total);
  return offsets;
}

bool all_below(const Tensor& indices, int64_t bound) {
  return indices.numel() == 0 || (indices.min().item<int64_t>() >= 0 && indices.max().item<int64_t>() < bound);
}

/// Names the first edge, in the caller's order, whose ends are not nodes of one graph.
void check_edges(const Tensor& sources, const Tensor& targets, const std::vector<int64_t>& graph_offsets) {
  const int64_t nodes = graph_offsets.back();
  visit_index(sources, [&]<class Index>(Index) {
    const auto from = elements<const Index>(sources);
    const auto to = elements<const Index>(targets);
    size_t graph = 0;
    for (size_t edge = 0; edge < from.size(); ++edge) {
      if (std::min(from[edge], to[edge]) < 0 || std::max(from[edge], to[edge]) >= nodes) {
        fail("edge {} ({} > {}) names a node that does not exist: there are {} nodes, counted from 0.", edge,
             from[edge], to[edge], nodes);
      }
      const auto inside = [&](int64_t node) { return node >= graph_offsets[graph] && node < graph_offsets[graph + 1]; };
      if (!inside(from[edge])) graph = std::ranges::upper_bound(graph_offsets, from[edge]) - graph_offsets.begin() - 1;
      if (!inside(to[edge])) {
        fail("edge {} ({} > {}) leaves graph {}, whose nodes are {} to {}.", edge, from[edge], to[edge], graph,
             graph_offsets[graph], graph_offsets[graph + 1] - 1);
      }
    }
  });
}

/// A counting sort by target, then each row by source. Fills `order` with the input position of each stored edge.
template <class Index>
Csr sort_by_target(const Tensor& sources, const Tensor& targets, int64_t nodes, const Tensor& order) {
  Csr csr{at::zeros({nodes + 1}, sources.options()), at::empty_like(sources)};
  const auto from = elements<const Index>(sources);
  const auto to = elements<const Index>(targets);
  const auto offsets = elements<Index>(csr.offsets);
  const auto edges = elements<Index>(order);
  for (const Index target : to) ++offsets[target];
  std::partial_sum(offsets.begin(), offsets.end(), offsets.begin());
  // Filling each row from its end leaves its offset at its start.
  for (auto edge = static_cast<Index>(to.size()); edge-- > 0;) edges[--offsets[to[edge]]] = edge;
  for (int64_t row = 0; row < nodes; ++row) {
    std::sort(edges.begin() + offsets[row], edges.begin() + offsets[row + 1],
              [&](Index a, Index b) { return std::pair(from[a], a) < std::pair(from[b], b); });
  }
  std::ranges::transform(edges, csr.indices.data_ptr<Index>(), [&](Index edge) { return from[edge]; });
  return csr;
}

void check_rows_stay_in_their_graph(const Graph& graph) {
  const Csr& csr = graph.incoming();
  for (int64_t member = 0; member < graph.num_graphs(); ++member) {
    const int64_t first = index_at(graph.graph_offsets(), member);
    const int64_t end = index_at(graph.graph_offsets(), member + 1);
    visit_index(csr.indices, [&]<class Index>(Index) {
      const auto sources = elements<const Index>(csr.indices);
      for (int64_t edge = index_at(csr.offsets, first), stop = index_at(csr.offsets, end); edge < stop; ++edge) {
        if (sources[edge] < first || sources[edge] >= end) {
          fail("edge {} enters graph {} from node {}, but its nodes are {} to {}.", edge, member, sources[edge], first,
               end - 1);
        }
      }
    });
  }
}

}  // namespace

Graph Graph::from_edges(const Tensor& sources, const Tensor& targets, int64_t num_nodes, Attributes attributes,
                        const Tensor& graph_offsets) {
  Tensor from = checked_indices(sources, "sources");
  Tensor to = checked_indices(targets, "targets");
  if (from.numel() != to.numel()) fail("there are {} sources but {} targets.", from.numel(), to.numel());
  if (num_nodes < 0) fail("a graph cannot have {} nodes.", num_nodes);
  const at::ScalarType given = at::result_type(from, to);
  check_edges(from.to(given), to.to(given),
              graph_offsets.defined() ? to_vector<int64_t>(checked_offsets(graph_offsets, num_nodes, "graph_offsets"))
                                      : std::vector<int64_t>{0, num_nodes});

  const at::ScalarType index = index_type_for(num_nodes, from.numel());
  from = from.to(index);
  to = to.to(index);
  const Tensor order = at::empty_like(from);
  Csr incoming =
      visit_index(from, [&]<class Index>(Index) { return sort_by_target<Index>(from, to, num_nodes, order); });
  for (auto& [name, tensor] : attributes.edge) {
    if (tensor.defined() && tensor.dim() > 0 && tensor.size(0) == order.numel()) tensor = tensor.index_select(0, order);
  }
  return from_csr(std::move(incoming), num_nodes, std::move(attributes), graph_offsets);
}

Graph Graph::from_csr(Csr incoming, int64_t num_sources, Attributes attributes, const Tensor& graph_offsets) {
  incoming.indices = checked_indices(incoming.indices, "indices");
  incoming.offsets = checked_offsets(incoming.offsets, incoming.indices.numel(), "offsets");
  const int64_t num_targets = incoming.offsets.numel() - 1;
  const at::ScalarType index = incoming.offsets.scalar_type();
  if (index != incoming.indices.scalar_type()) fail("offsets and indices must both be int32 or both int64.");
  if (index == at::kInt && index_type_for(num_sources, 0) != at::kInt)
    fail("{} sources need int64 indices.", num_sources);
  if (num_targets > num_sources) {
    fail("targets come first among the sources, but there are {} targets and {} sources.", num_targets, num_sources);
  }
  if (!all_below(incoming.indices, num_sources)) fail("indices must be at least 0 and below {}.", num_sources);

  auto storage = std::make_shared<Storage>();
  storage->incoming = std::move(incoming);
  storage->num_sources = num_sources;
  storage->graph_offsets = (graph_offsets.defined() ? checked_offsets(graph_offsets, num_targets, "graph_offsets")
                                                    : to_tensor<int64_t>({0, num_targets}))
                               .to(index);
  storage->attributes = std::move(attributes);
  Graph graph(std::move(storage));
  check_attributes(graph);
  if (graph.num_graphs() > 1) {
    if (num_sources != num_targets) fail("a graph with more sources than targets cannot be divided into graphs.");
    check_rows_stay_in_their_graph(graph);
  }
  return graph;
}

}  // namespace graphfit
