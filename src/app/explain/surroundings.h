#pragma once

#include <optional>
#include <vector>

#include "graphfit/graph/graph.h"

namespace graphfit {

/// One graph of a collection, with its attributes.
Graph member_of(const Graph& collection, int64_t member);

/// What one output of a model can depend on: a whole graph, or what lies within some hops of a node.
///
/// Nodes are listed by their distance from that node, and edges by their targets. So what a later layer needs is always
/// a prefix of what an earlier one does.
class Surroundings {
 public:
  /// `whole` is one graph on the CPU. Without a `center` it is all of it.
  Surroundings(Graph whole, std::optional<int64_t> center, int64_t hops);

  const std::vector<int64_t>& nodes() const { return nodes_; }
  /// For each edge, as places in `nodes`.
  const std::vector<int64_t>& sources() const { return sources_; }
  const std::vector<int64_t>& targets() const { return targets_; }

  /// The nodes whose state is needed after that many hops, and the edges of the hop that gave it.
  int64_t nodes_after(int64_t hops) const { return counts_.at(hops); }
  int64_t edges_into(int64_t hops) const { return offsets_[nodes_after(hops)]; }
  bool is_whole() const { return is_whole_; }

  /// All the nodes and edges as a graph that has their attributes.
  Graph plain() const;
  /// For stages that read no other row, after that many hops.
  Graph rows_after(int64_t hops) const;
  /// The block of a hop, counted from 1, in which every edge but a loop has a source row of its own, after the
  /// targets'.
  Graph with_a_row_for_each_edge(int64_t hop) const;

 private:
  Graph block(int64_t hops, std::vector<int64_t> nodes, std::vector<int32_t> sources) const;

  Graph whole_;
  bool is_whole_;
  std::vector<int64_t> nodes_;
  std::vector<int64_t> edges_;
  std::vector<int64_t> sources_;
  std::vector<int64_t> targets_;
  std::vector<int32_t> offsets_{0};
  std::vector<int64_t> counts_;
};

}  // namespace graphfit
