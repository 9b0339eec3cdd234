#pragma once

#include <span>
#include <vector>

#include "core/rows.h"
#include "graphfit/graph/graph.h"

// Pieces of one graph on the CPU. A piece has the keys of the whole, and takes its attributes from it when asked.
namespace graphfit {

/// The nodes that a block needs, and each edge's source among them.
struct BlockNumbering {
  std::vector<int64_t> nodes;  ///< the targets as given, and then the other sources, rising
  std::vector<int32_t> sources;
};

/// `targets` are distinct. It allocates no tensor, so any thread may call it.
template <class Index>
BlockNumbering number_block(int64_t whole_nodes, std::span<const int64_t> targets, std::span<const Index> sources);

/// `offsets` is int32 [targets + 1], and `edges` are those of the whole.
Graph make_block(const Graph& whole, const Tensor& offsets, const BlockNumbering& numbering, Rows edges);

/// The targets from `first` to before `end` with all their edges.
Graph block_of(const Graph& whole, int64_t first, int64_t end);
/// The same targets and edges for stages that read no other row. Every edge's source is 0.
Graph rows_of(const Graph& whole, int64_t first, int64_t end);
/// With no edges. `nodes` is int64.
Graph rows_of(const Graph& whole, const Tensor& nodes);

/// The first `targets` with all their edges, which come from the first `sources` alone. It copies nothing.
Graph prefix_block(const Graph& whole, int64_t targets, int64_t sources);
/// The first nodes, with no edges.
Graph prefix_rows(const Graph& whole, int64_t nodes);

/// Where a piece's nodes lie in the whole.
const Rows& nodes_in_whole(const Graph& piece);

}  // namespace graphfit
