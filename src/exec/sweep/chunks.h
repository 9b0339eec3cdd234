#pragma once

#include <vector>

#include "graphfit/batching/options.h"
#include "graphfit/graph/graph.h"

namespace graphfit {

/// A chunk's bulk is its edges, and this much for each target.
inline constexpr int64_t target_bulk = 2;
/// Smaller chunks would save little memory, and cost much time.
inline constexpr int64_t least_chunk_bulk = 1024;

/// The targets from `first` to before `end`.
struct TargetChunk {
  int64_t first = 0;
  int64_t end = 0;
  int64_t edges = 0;
};

/// Cuts a graph on the CPU into chunks within `bulk`, unless a single node has more, and within the caps on counts.
/// There is at least one.
std::vector<TargetChunk> cut_into_chunks(const Graph& graph, int64_t bulk, const BatchOptions& caps);

/// Those with the most edges and the most targets.
std::vector<TargetChunk> heaviest_chunks(const std::vector<TargetChunk>& chunks);

}  // namespace graphfit
