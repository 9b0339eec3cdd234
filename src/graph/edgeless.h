#pragma once

#include <ATen/ATen.h>

#include "graph/storage.h"

namespace graphfit {

/// Graphs with no edges, on the CPU. `positions` (int64 [graphs]) decides their keys. Nothing is checked.
inline Graph edgeless_graphs(const Tensor& graph_offsets, const Tensor& positions, Attributes attributes) {
  auto storage = std::make_shared<Graph::Storage>();
  storage->num_sources = index_at(graph_offsets, graph_offsets.numel() - 1);
  const at::ScalarType index = index_type_for(storage->num_sources, 0);
  storage->incoming = {at::zeros({storage->num_sources + 1}, index), at::empty({0}, index)};
  storage->outgoing = storage->incoming;
  storage->graph_offsets = graph_offsets.to(index);
  storage->positions = positions;
  storage->attributes = std::move(attributes);
  return Graph(std::move(storage));
}

}  // namespace graphfit
