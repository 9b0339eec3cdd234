#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "graphfit/core/tensor.h"

namespace graphfit {

/// What a row of an attribute or a target belongs to.
enum class Level { node, edge, graph };
std::vector<std::string> enum_names(Level);

/// Compressed sparse rows: row i holds `indices[offsets[i] : offsets[i + 1]]`. Both are int32, or both int64.
struct Csr {
  Tensor offsets;  ///< [rows + 1]
  Tensor indices;  ///< [edges]
};

/// Named tensors with one row for each node, edge or graph.
struct Attributes {
  TensorMap node{};
  TensorMap edge{};
  TensorMap graph{};
  TensorMap pools{};  ///< what rows point into; see sequences.h. They stay on the CPU, and packs share them.

  TensorMap& at(Level level);
  const TensorMap& at(Level level) const;
};

/// A directed graph, or several side by side: a dataset, a pack and a bipartite block are all this one type.
///
/// Messages flow from sources to targets. Targets are the first `num_targets()` of the sources; in an ordinary graph
/// the two are the same nodes. Edges are stored by target and then by source, and edge attributes in that order.
///
/// A graph never changes, and copies share their tensors. Whatever derives from it is computed on first use and cached
/// on it. It may be read from several threads.
class Graph {
 public:
  /// No nodes.
  Graph();

  /// From integer tensors [edges], in any order; edge attributes are reordered along with them. Loops and duplicates
  /// are kept. Indices are stored as int32 where they fit. For several graphs, `graph_offsets` [graphs + 1] gives each
  /// one's first node. Throws `InputError` for an edge that leaves its graph.
  static Graph from_edges(const Tensor& sources, const Tensor& targets, int64_t num_nodes, Attributes attributes = {},
                          const Tensor& graph_offsets = {});
  /// From each target's sources, as they are: neither the order nor the index type changes.
  static Graph from_csr(Csr incoming, int64_t num_sources, Attributes attributes = {},
                        const Tensor& graph_offsets = {});

  int64_t num_sources() const;
  int64_t num_targets() const;
  int64_t num_nodes() const { return num_sources(); }
  int64_t num_edges() const;
  int64_t num_graphs() const;
  int64_t count(Level level) const;
  at::Device device() const;

  /// For each target, the sources of its edges. `incoming().indices` is the source of every edge.
  const Csr& incoming() const;
  /// The transpose: for each source, the targets of its edges.
  const Csr& outgoing() const;
  /// [edges] The edge that each entry of `outgoing()` stands for.
  Tensor outgoing_edges() const;
  /// [edges] The target of every edge.
  Tensor edge_targets() const;
  /// [graphs + 1] The first target of each graph.
  const Tensor& graph_offsets() const;
  /// [targets] The graph of each target.
  Tensor node_graphs() const;

  /// int64 [count(level)] Names for the rows, from which their random numbers derive. In one large graph a key is the
  /// row's index. In a pack it depends on the draw's position in its step, and so not on how the step was packed.
  Tensor keys(Level level) const;

  const Attributes& attributes() const;
  /// An undefined tensor if there is no such attribute. A block fetches those of nodes and edges from its whole graph
  /// when they are asked for, so its `attributes()` does not list them. Nor does it list features that a job keeps
  /// sparse, which this makes dense.
  Tensor attribute(Level level, std::string_view name) const;
  Graph with_attributes(Attributes attributes) const;

  /// The tensor stored under `name`, on this graph's device. On first use `compute` makes it from the CPU copy of the
  /// graph. Layers keep their normalisations here, never on themselves.
  Tensor cached(std::string_view name, const std::function<Tensor(const Graph& on_cpu)>& compute) const;

  /// The same for a row for each node that depends on its edges, such as its degree. A sampled or streamed block gets
  /// its sources' rows of what `compute` makes of the whole graph.
  Tensor cached_by_node(std::string_view name, const std::function<Tensor(const Graph& whole)>& compute) const;
  /// The same for a graph that derives from this one, such as a copy with loops. If it has as many graphs, its keys
  /// are as independent of packing as this one's.
  Graph cached_graph(std::string_view name, const std::function<Graph(const Graph& on_cpu)>& compute) const;

  Graph to(at::Device device) const;
  /// Whether the two are copies of one graph, and so share a cache.
  bool is_same(const Graph& other) const { return storage_ == other.storage_; }

  /// Opaque outside the library.
  struct Storage;
  explicit Graph(std::shared_ptr<const Storage> storage);
  const Storage& storage() const { return *storage_; }

 private:
  std::shared_ptr<const Storage> storage_;
};

}  // namespace graphfit
