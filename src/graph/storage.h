#pragma once

#include <array>
#include <limits>
#include <mutex>
#include <optional>

#include "core/rows.h"
#include "graphfit/graph/graph.h"

namespace graphfit {

struct SourceTable;

struct Graph::Storage {
  Csr incoming;
  int64_t num_sources = 0;
  Tensor graph_offsets;
  Tensor positions;  ///< int64 [graphs] on the CPU: each graph's position in its step; undefined means 0, 1, 2, ...
  Attributes attributes;

  /// Bounds on the entries of a row.
  struct Longest {
    int64_t incoming = INT64_MAX;
    int64_t outgoing = INT64_MAX;
    int64_t graph = INT64_MAX;  ///< in nodes
  };
  struct OnGpu {
    /// A pack that a kernel has made is made again on the host only if something asks for it there.
    std::function<Graph()> make_on_cpu;
    /// A graph that lasts has its transpose and keys made by the host, which takes no working memory on the GPU. For
    /// a pack or a block kernels make them, which takes no upload.
    bool lasts = false;
    Tensor positions;
    Longest longest;
  };
  std::optional<OnGpu> on_gpu;

  /// Of a piece of another graph; see block.h.
  struct Origin {
    Graph whole;
    Rows nodes;
    Rows edges;

    const Rows& rows(Level level) const { return level == Level::node ? nodes : edges; }
  };
  std::optional<Origin> origin;
  std::shared_ptr<const SourceTable> source_table;  ///< see ops/source_table.h
  bool is_mapped = false;                           ///< its tensors lie in files, and may be larger than memory

  mutable std::recursive_mutex cache_mutex;
  mutable std::optional<Graph> on_cpu;  ///< of a graph on a GPU
  mutable std::optional<Csr> outgoing;
  mutable TensorMap cache;
  mutable std::map<std::string, Graph, std::less<>> graph_cache;
  mutable std::array<std::shared_ptr<void>, 4> library_state;  ///< cuSPARSE's, by direction and real type
};

/// With no attributes. Other cached tensors may derive from those, so only the transpose carries over.
std::shared_ptr<Graph::Storage> copy_structure(const Graph& on_cpu);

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

/// The most entries in a row, for offsets on the CPU.
int64_t longest_row(const Tensor& offsets);

/// Whether the graph is a pack or a block on a GPU.
inline bool is_passing_on_gpu(const Graph& graph) { return graph.storage().on_gpu && !graph.storage().on_gpu->lasts; }

/// `Graph::cached` for what needs no copy of the graph on the CPU.
Tensor cached_on(const Graph& graph, std::string_view name, const std::function<Tensor()>& compute);

/// The keys of a piece's nodes or edges, which are those that they have in the whole.
Tensor keys_in_whole(const Graph::Storage& piece, Level level, at::Device device);

/// Throws unless each attribute has a row for every node, edge or graph and lives on the graph's device.
void check_attributes(const Graph& graph);

}  // namespace graphfit
