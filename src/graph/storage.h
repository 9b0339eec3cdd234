#pragma once

#include <array>
#include <limits>
#include <mutex>
#include <optional>

#include "core/rows.h"
#include "graphfit/graph/graph.h"

namespace graphfit {

struct Graph::Storage {
  Csr incoming;
  int64_t num_sources = 0;
  Tensor graph_offsets;
  Tensor positions;  ///< int64 [graphs] on the CPU: each graph's position in its step; undefined means 0, 1, 2, ...
  Attributes attributes;
  std::shared_ptr<const Storage> on_cpu;  ///< of a graph on another device

  /// Of a piece of another graph; see block.h.
  struct Origin {
    Graph whole;
    Rows nodes;
    Rows edges;
  };
  std::optional<Origin> origin;
  bool is_mapped = false;  ///< its tensors lie in files, and may be larger than memory

  mutable std::recursive_mutex cache_mutex;
  mutable std::optional<Csr> outgoing;
  mutable TensorMap cache;
  mutable std::map<std::string, Graph, std::less<>> graph_cache;
  mutable std::array<std::shared_ptr<void>, 4> library_state;  ///< cuSPARSE's, by direction and real type
};

/// The narrowest index type for a graph of this size.
inline at::ScalarType index_type_for(int64_t nodes, int64_t edges) {
  return std::max(nodes, edges) <= std::numeric_limits<int32_t>::max() ? at::kInt : at::kLong;
}

/// Calls `body(Index{})` with the element type of an index tensor.
template <class Body>
decltype(auto) visit_index(const Tensor& indices, const Body& body) {
  return indices.scalar_type() == at::kInt ? body(int32_t{}) : body(int64_t{});
}

/// One element of a CPU index tensor.
inline int64_t index_at(const Tensor& indices, int64_t position) {
  return visit_index(indices, [&]<class Index>(Index) -> int64_t { return indices.const_data_ptr<Index>()[position]; });
}

/// Where one graph of a collection on the CPU starts among the rows of a level. `member` may be one past the last.
inline int64_t first_row(const Graph& graph, Level level, int64_t member) {
  if (member == graph.num_graphs()) return graph.count(level);
  if (level == Level::graph) return member;
  const int64_t node = index_at(graph.graph_offsets(), member);
  return level == Level::node ? node : index_at(graph.incoming().offsets, node);
}

/// Throws unless each attribute has a row for every node, edge or graph and lives on the graph's device.
void check_attributes(const Graph& graph);

}  // namespace graphfit
