// What a graph computes from its structure on first use.

#include <numeric>

#include "core/tensors.h"
#include "graph/derived_on_gpu.h"
#include "graph/given_keys.h"
#include "graph/storage.h"
#include "graphfit/core/random.h"

namespace graphfit {
namespace {

/// A stable counting sort of the edges by source. Each entry holds its edge's target, or with `edge_ids` the edge.
Csr sort_by_source(const Graph& graph, bool edge_ids) {
  const Csr& incoming = graph.incoming();
  Csr csr{at::zeros({graph.num_sources() + 1}, incoming.offsets.options()), at::empty_like(incoming.indices)};
  visit_index(csr.offsets, [&]<class Index>(Index) {
    const auto starts = elements<const Index>(incoming.offsets);
    const auto sources = elements<const Index>(incoming.indices);
    const auto offsets = elements<Index>(csr.offsets);
    const auto entries = elements<Index>(csr.indices);
    for (const Index source : sources) ++offsets[source];
    std::partial_sum(offsets.begin(), offsets.end(), offsets.begin());
    for (auto target = static_cast<Index>(graph.num_targets()); target-- > 0;) {
      for (Index edge = starts[target + 1]; edge-- > starts[target];) {
        entries[--offsets[sources[edge]]] = edge_ids ? edge : target;
      }
    }
  });
  return csr;
}

/// For each element, the segment it lies in.
Tensor segment_of_each(const Tensor& offsets, int64_t count) {
  if (!offsets.is_cpu()) return segment_of_each_on_gpu(offsets, count);
  Tensor segments = at::empty({count}, offsets.options());
  visit_index(offsets, [&]<class Index>(Index) {
    const auto starts = elements<const Index>(offsets);
    auto* out = segments.data_ptr<Index>();
    for (size_t i = 0; i + 1 < starts.size(); ++i)
      std::fill(out + starts[i], out + starts[i + 1], static_cast<Index>(i));
  });
  return segments;
}

constexpr const char* outgoing_edges_name = "graphfit.outgoing_edges";

/// One sort gives both.
void cache_transpose_on_gpu(const Graph& graph) {
  const Graph::Storage& storage = graph.storage();
  const Transposed transposed = transposed_on_gpu(graph);
  if (!storage.outgoing) storage.outgoing = transposed.outgoing;
  storage.cache.emplace(outgoing_edges_name, transposed.edges);
}

}  // namespace

const Csr& Graph::outgoing() const {
  const std::scoped_lock lock(storage_->cache_mutex);
  std::optional<Csr>& outgoing = storage_->outgoing;
  if (outgoing) return *outgoing;
  if (is_passing_on_gpu(*this)) {
    cache_transpose_on_gpu(*this);
    return *outgoing;
  }
  if (storage_->on_gpu) {
    const Graph on_cpu = to(at::kCPU);
    const Csr& csr = on_cpu.outgoing();
    if (csr.indices.is_same(on_cpu.incoming().indices)) return outgoing.emplace(incoming());
    return outgoing.emplace(Csr{transfer(csr.offsets, device()), transfer(csr.indices, device())});
  }
  // An undirected graph is its own transpose, which halves its memory and its collation.
  const Csr csr = sort_by_source(*this, /*edge_ids=*/false);
  const bool symmetric = at::equal(csr.offsets, incoming().offsets) && at::equal(csr.indices, incoming().indices);
  return outgoing.emplace(symmetric ? incoming() : csr);
}

Tensor Graph::outgoing_edges() const {
  const std::scoped_lock lock(storage_->cache_mutex);
  if (is_passing_on_gpu(*this) && !storage_->cache.contains(outgoing_edges_name)) cache_transpose_on_gpu(*this);
  return cached(outgoing_edges_name,
                [](const Graph& graph) { return sort_by_source(graph, /*edge_ids=*/true).indices; });
}

Tensor Graph::edge_targets() const {
  return cached_on(*this, "graphfit.edge_targets", [&] { return segment_of_each(incoming().offsets, num_edges()); });
}

Tensor Graph::node_graphs() const {
  return cached_on(*this, "graphfit.node_graphs", [&] { return segment_of_each(graph_offsets(), num_targets()); });
}

Tensor keys_in_whole(const Graph::Storage& piece, Level level, at::Device device) {
  const uint64_t first = detail::mix_bits(piece.positions.defined() ? index_at(piece.positions, 0) : 0);
  return piece.origin->rows(level).listed(device) + static_cast<int64_t>(first);
}

Tensor Graph::keys(Level level) const {
  if (Tensor given = attribute(level, attribute::given_keys); given.defined()) return given;
  const std::string name = "graphfit.keys." + std::to_string(static_cast<int>(level));
  if (is_passing_on_gpu(*this)) return cached_on(*this, name, [&] { return keys_on_gpu(*this, level); });
  return cached(name, [&](const Graph& graph) {
    if (storage_->origin && level != Level::graph) return keys_in_whole(*storage_, level, at::kCPU);
    Tensor keys = at::empty({graph.count(level)}, at::kLong);
    const auto out = elements<int64_t>(keys);
    for (int64_t member = 0; member < graph.num_graphs(); ++member) {
      // mix_bits(0) is 0, so the keys of a lone graph are its indices.
      uint64_t key = detail::mix_bits(storage_->positions.defined() ? index_at(storage_->positions, member) : member);
      for (int64_t row = first_row(graph, level, member), end = first_row(graph, level, member + 1); row < end; ++row) {
        out[row] = static_cast<int64_t>(key++);
      }
    }
    return keys;
  });
}

}  // namespace graphfit
