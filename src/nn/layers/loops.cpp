#include "nn/layers/loops.h"

#include "core/tensors.h"
#include "graph/storage.h"
#include "graphfit/ops/message_passing.h"
#include "nn/parts.h"

namespace graphfit {
namespace {

/// Each edge's index before the loops were replaced, and -1 for a loop.
constexpr const char* stored_edge = "stored_edge";

template <class Index>
Graph replace_loops(const Graph& graph) {
  const Tensor sources = graph.incoming().indices.to(c10::CppTypeToScalarType<Index>::value);
  const auto from = elements<const Index>(sources);
  std::vector<Index> offsets{0};
  std::vector<Index> indices;
  std::vector<Index> origins;
  indices.reserve(graph.num_edges() + graph.num_targets());
  origins.reserve(indices.capacity());
  const auto add = [&](int64_t source, int64_t origin) {
    indices.push_back(static_cast<Index>(source));
    origins.push_back(static_cast<Index>(origin));
  };
  // The loop keeps its place in the order of sources, so that an undirected graph stays its own transpose.
  for (int64_t target = 0, edge = 0; target < graph.num_targets(); ++target) {
    const int64_t end = index_at(graph.incoming().offsets, target + 1);
    for (; edge < end && from[edge] < target; ++edge) add(from[edge], edge);
    add(target, -1);
    for (; edge < end; ++edge) {
      if (from[edge] != target) add(from[edge], edge);
    }
    offsets.push_back(static_cast<Index>(indices.size()));
  }
  return Graph::from_csr({to_tensor(offsets), to_tensor(indices)}, graph.num_sources(),
                         {.edge = {{stored_edge, to_tensor(origins)}}}, graph.graph_offsets());
}

}  // namespace

Graph with_one_loop_each(const Graph& graph) {
  return graph.cached_graph("graphfit.one_loop_each", [](const Graph& on_cpu) {
    const bool is_narrow = index_type_for(on_cpu.num_sources(), on_cpu.num_edges() + on_cpu.num_targets()) == at::kInt;
    return is_narrow ? replace_loops<int32_t>(on_cpu) : replace_loops<int64_t>(on_cpu);
  });
}

Tensor keys_with_loops(const Graph& graph) {
  return graph.cached("graphfit.keys_with_loops", [](const Graph& on_cpu) {
    const Graph looped = with_one_loop_each(on_cpu);
    const Tensor origins = looped.attribute(Level::edge, stored_edge);
    const Graph uncached = on_cpu.with_attributes({});
    const Tensor of_loops = ~uncached.keys(Level::node).slice(0, 0, on_cpu.num_targets());
    return at::cat({at::zeros({1}, at::kLong), uncached.keys(Level::edge)})
        .index_select(0, origins + 1)
        .masked_scatter_(origins.lt(0), of_loops);
  });
}

Tensor types_with_loops(const Graph& graph, int64_t relations) {
  return graph.cached("graphfit.types_with_loops." + std::to_string(relations), [&](const Graph& on_cpu) {
    const Tensor types = on_cpu.attribute(Level::edge, attribute::type);
    const Tensor known = types.defined() && relations > 1 ? types.to(at::kLong).clamp_min(0)
                                                          : at::zeros({on_cpu.num_edges()}, at::kLong);
    return at::constant_pad_nd(known, {1, 0}, relations)
        .index_select(0, with_one_loop_each(on_cpu).attribute(Level::edge, stored_edge) + 1);
  });
}

Tensor features_with_loops(const Graph& looped, const Tensor& edge) {
  const Tensor origins = looped.attribute(Level::edge, stored_edge);
  const Tensor spread = at::constant_pad_nd(edge, {0, 0, 1, 0}).index_select(0, origins + 1);
  const Tensor sums = aggregate(looped, spread);
  const Tensor means = sums / (in_degrees(looped, sums) - 1).clamp_min(1);
  return at::where(origins.lt(0).unsqueeze(1), gather_target(looped, means), spread);
}

Tensor features_before_loops(const Graph& graph, const Tensor& edge) {
  const Tensor is_no_loop = graph.incoming().indices.ne(graph.edge_targets()).to(edge.scalar_type()).unsqueeze(1);
  return at::cat({edge, aggregate(graph, edge * is_no_loop) / aggregate(graph, is_no_loop).clamp_min(1)});
}

}  // namespace graphfit
