#include "graph/block.h"

#include <ATen/ATen.h>

#include <bit>
#include <numeric>

#include "core/fail.h"
#include "core/tensors.h"
#include "graph/storage.h"

namespace graphfit {
namespace {

/// A set of nodes that knows each member's rank. Unlike a hash table it stays in the cache, and gives sources in the
/// order in which their features lie.
class RankedSet {
 public:
  explicit RankedSet(int64_t universe) : words_(universe / 64 + 1) {}

  void insert(uint64_t node) { words_[node / 64].bits |= uint64_t{1} << node % 64; }

  /// The members, rising. Call it after the last `insert`.
  std::vector<int64_t> finish() {
    std::vector<int64_t> members;
    for (size_t i = 0; i < words_.size(); ++i) {
      words_[i].before = members.size();
      for (uint64_t bits = words_[i].bits; bits != 0; bits &= bits - 1)
        members.push_back(static_cast<int64_t>(i * 64) + std::countr_zero(bits));
    }
    return members;
  }

  size_t rank(uint64_t node) const {
    const Word& word = words_[node / 64];
    return word.before + std::popcount(word.bits & ((uint64_t{1} << node % 64) - 1));
  }

 private:
  struct Word {
    uint64_t bits = 0;
    size_t before = 0;
  };
  std::vector<Word> words_;
};

Graph piece_of(const Graph& whole, Csr incoming, Rows nodes, Rows edges) {
  auto storage = std::make_shared<Graph::Storage>();
  storage->num_sources = nodes.size();
  storage->graph_offsets = to_tensor<int32_t>({0, static_cast<int32_t>(incoming.offsets.numel() - 1)});
  storage->incoming = std::move(incoming);
  storage->positions = whole.storage().positions;
  storage->attributes = {.graph = whole.attributes().graph, .pools = whole.attributes().pools};
  storage->origin = {whole, std::move(nodes), std::move(edges)};
  return Graph(std::move(storage));
}

/// The offsets of some targets from 0, and their edges.
std::pair<Tensor, Rows> edges_of_targets(const Graph& whole, int64_t first, int64_t end) {
  const Tensor& offsets = whole.incoming().offsets;
  const int64_t first_edge = index_at(offsets, first);
  return {(offsets.slice(0, first, end + 1) - first_edge).to(at::kInt),
          {.first = first_edge, .count = index_at(offsets, end) - first_edge}};
}

}  // namespace

template <class Index>
BlockNumbering number_block(int64_t whole_nodes, std::span<const int64_t> targets, std::span<const Index> sources) {
  if (targets.size() + sources.size() > INT32_MAX)
    fail<DoesNotFit>("a block has {} edges, and may have 2^31. Lower batch.size or the fan-out.", sources.size());
  RankedSet all(whole_nodes);
  for (const int64_t target : targets) all.insert(target);
  for (const Index source : sources) all.insert(source);
  const std::vector<int64_t> members = all.finish();

  BlockNumbering numbering{{targets.begin(), targets.end()}, std::vector<int32_t>(sources.size())};
  numbering.nodes.reserve(members.size());
  std::vector<int32_t> by_rank(members.size(), -1);
  for (size_t i = 0; i < targets.size(); ++i) by_rank[all.rank(targets[i])] = static_cast<int32_t>(i);
  for (size_t rank = 0; rank < members.size(); ++rank) {
    if (by_rank[rank] >= 0) continue;
    by_rank[rank] = static_cast<int32_t>(numbering.nodes.size());
    numbering.nodes.push_back(members[rank]);
  }
  for (size_t i = 0; i < sources.size(); ++i) numbering.sources[i] = by_rank[all.rank(sources[i])];
  return numbering;
}

template BlockNumbering number_block(int64_t, std::span<const int64_t>, std::span<const int64_t>);

Graph make_block(const Graph& whole, const Tensor& offsets, const BlockNumbering& numbering, Rows edges) {
  return piece_of(whole, {offsets, to_tensor(numbering.sources)}, {to_tensor(numbering.nodes)}, std::move(edges));
}

Graph block_of(const Graph& whole, int64_t first, int64_t end) {
  const std::pair<Tensor, Rows> own = edges_of_targets(whole, first, end);
  std::vector<int64_t> targets(end - first);
  std::iota(targets.begin(), targets.end(), first);
  const Tensor sources = own.second.of(whole.incoming().indices);
  const BlockNumbering numbering = visit_index(sources, [&]<class Index>(Index) {
    return number_block(whole.num_nodes(), targets, elements<const Index>(sources));
  });
  return make_block(whole, own.first, numbering, own.second);
}

Graph rows_of(const Graph& whole, int64_t first, int64_t end) {
  const auto [offsets, edges] = edges_of_targets(whole, first, end);
  return piece_of(whole, {offsets, at::zeros({edges.count}, at::kInt)}, {.first = first, .count = end - first}, edges);
}

Graph rows_of(const Graph& whole, const Tensor& nodes) {
  return piece_of(whole, {at::zeros({nodes.numel() + 1}, at::kInt), at::empty({0}, at::kInt)}, {nodes}, {});
}

Graph prefix_block(const Graph& whole, int64_t targets, int64_t sources) {
  const Csr& csr = whole.incoming();
  const int64_t edges = index_at(csr.offsets, targets);
  return piece_of(whole, {csr.offsets.narrow(0, 0, targets + 1), csr.indices.narrow(0, 0, edges)}, {.count = sources},
                  {.count = edges});
}

Graph prefix_rows(const Graph& whole, int64_t nodes) {
  return piece_of(whole, {at::zeros({nodes + 1}, at::kInt), at::empty({0}, at::kInt)}, {.count = nodes}, {});
}

const Rows& nodes_in_whole(const Graph& piece) { return piece.storage().origin.value().nodes; }

}  // namespace graphfit
