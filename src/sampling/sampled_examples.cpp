#include <ATen/ATen.h>
#include <ATen/Parallel.h>

#include "core/fail.h"
#include "core/tensors.h"
#include "data/example_sets.h"
#include "graph/block.h"
#include "graph/storage.h"
#include "sampling/edge_draw.h"

namespace graphfit {
namespace {

using NodePairs = std::vector<std::pair<int64_t, int64_t>>;

/// It holds no tensor, so that what the budget measures does not depend on when a thread made it.
struct SampledHop {
  std::vector<int32_t> offsets{0};
  std::vector<int64_t> edges;
  BlockNumbering numbering;
};

int64_t largest_degree(const Graph& graph) {
  return visit_index(graph.incoming().offsets, [&]<class Index>(Index) {
    const auto offsets = elements<const Index>(graph.incoming().offsets);
    int64_t largest = 0;
    for (size_t i = 1; i < offsets.size(); ++i) largest = std::max<int64_t>(largest, offsets[i] - offsets[i - 1]);
    return largest;
  });
}

class SampledExamples final : public Examples, public std::enable_shared_from_this<SampledExamples> {
 public:
  SampledExamples(std::shared_ptr<const LoneGraphExamples> whole, NeighborOptions options)
      : whole_(std::move(whole)), edges_(graph(), options), fanout_(std::move(options.fanout)) {}

  int64_t count() const override { return whole_->count(); }
  Level level() const override { return whole_->level(); }
  int64_t row(int64_t example) const override { return whole_->row(example); }
  int64_t label(int64_t example) const override { return whole_->label(example); }
  std::string name(int64_t example) const override { return whole_->name(example); }
  PackSize shared_size() const override { return {}; }
  bool samples_neighbors() const override { return true; }

  PackSize size(int64_t example) const override {
    PackSize size{.nodes = 1, .graphs = 1, .targets = whole_->size(example).targets};
    int64_t degree = largest_degree_;
    if (level() == Level::node) {
      const int64_t node = whole_->node(example);
      degree = index_at(graph().incoming().offsets, node + 1) - index_at(graph().incoming().offsets, node);
    } else {
      size.nodes = 2 * size.targets;
    }
    for (const int64_t fanout : fanout_) {
      int64_t edges = size.nodes * edges_.most(std::exchange(degree, largest_degree_), fanout);
      if (fanout < 0) edges = std::min(edges, graph().num_edges());
      size.edges += edges;
      size.nodes = std::min(size.nodes + edges, graph().num_nodes());
    }
    size.longest = whole_->shared_size().longest;
    size.tokens =
        std::min(size.nodes * size.longest * std::ssize(graph().attributes().pools), whole_->shared_size().tokens);
    return size;
  }

  std::future<Pack> collate(std::span<const Draw> draws, const StepKey& step, std::launch policy) const override {
    Picked picked = whole_->pick(draws, step.key);
    std::vector<int64_t> seeds = to_vector<int64_t>(picked.nodes);
    std::ranges::sort(seeds);
    seeds.erase(std::ranges::unique(seeds).begin(), seeds.end());
    picked.nodes = at::searchsorted(to_tensor(seeds), picked.nodes);
    NodePairs hidden = whole_->supervised_links(step.draws.empty() ? draws : step.draws);
    std::ranges::sort(hidden);
    // In the background, it leaves most cores to the step that is running.
    const int64_t threads = policy == std::launch::async ? at::get_num_threads() / 8 + 1 : at::get_num_threads();
    auto hops = std::async(policy, [self = shared_from_this(), seeds, hidden = std::move(hidden), key = step.key,
                                    threads] { return self->sample(seeds, key.with("neighbors"), hidden, threads); });
    return std::async(std::launch::deferred,
                      [self = shared_from_this(), hops = std::move(hops), picked = std::move(picked)]() mutable {
                        return self->assemble(hops.get(), picked);
                      });
  }

 private:
  const Graph& graph() const { return whole_->graph(); }

  SampledHop sample_hop(std::span<const int64_t> targets, int64_t fanout, RandomKey key, const NodePairs& hidden,
                        int64_t threads) const {
    std::vector<SampledHop> parts(std::clamp<int64_t>(std::ssize(targets) / 512, 1, threads));
    const auto sample_part = [&](int64_t part) {
      SampledHop& own = parts[part];
      for (size_t i = targets.size() * part / parts.size(); i < targets.size() * (part + 1) / parts.size(); ++i) {
        edges_.draw(targets[i], fanout, key.with(targets[i]), hidden, own.edges);
        own.offsets.push_back(static_cast<int32_t>(own.edges.size()));
      }
    };
    if (parts.size() == 1) {
      sample_part(0);
    } else {
      at::parallel_for(0, std::ssize(parts), 1, [&](int64_t part, int64_t end) {
        while (part < end) sample_part(part++);
      });
    }
    SampledHop hop = std::move(parts[0]);
    for (const SampledHop& part : std::span(parts).subspan(1)) {
      for (const int32_t offset : std::span(part.offsets).subspan(1))
        hop.offsets.push_back(static_cast<int32_t>(hop.edges.size() + offset));
      hop.edges.insert(hop.edges.end(), part.edges.begin(), part.edges.end());
    }
    std::vector<int64_t> sources(hop.edges.size());
    visit_index(graph().incoming().indices, [&]<class Index>(Index) {
      const Index* all = graph().incoming().indices.const_data_ptr<Index>();
      std::ranges::transform(hop.edges, sources.begin(), [&](int64_t edge) { return all[edge]; });
    });
    hop.numbering = number_block<int64_t>(graph().num_nodes(), targets, sources);
    return hop;
  }

  /// Nearest first.
  std::vector<SampledHop> sample(const std::vector<int64_t>& seeds, RandomKey key, const NodePairs& hidden,
                                 int64_t threads) const {
    std::vector<SampledHop> hops;
    hops.reserve(fanout_.size());
    for (const int64_t fanout : fanout_)
      hops.push_back(sample_hop(hops.empty() ? seeds : hops.back().numbering.nodes, fanout, key.with(hops.size()),
                                hidden, threads));
    if (graph().storage().is_mapped) page_in(hops.back().numbering.nodes);
    return hops;
  }

  /// So that the wait for the disk falls to the thread that samples.
  void page_in(const std::vector<int64_t>& nodes) const {
    for (const auto& [name, table] : graph().attributes().node) {
      const auto* bytes = static_cast<const volatile char*>(table.const_data_ptr());
      const auto row_bytes = static_cast<int64_t>(table.nbytes()) / graph().num_nodes();
      for (size_t i = 0; row_bytes > 0 && i < nodes.size(); ++i) static_cast<void>(bytes[nodes[i] * row_bytes]);
    }
  }

  Pack assemble(const std::vector<SampledHop>& hops, const Picked& picked) const {
    std::vector<Graph> pieces;
    for (size_t left = hops.size(); left > 0; --left) {
      const SampledHop& hop = hops[left - 1];
      const Graph block = make_block(graph(), to_tensor(hop.offsets), hop.numbering, {to_tensor(hop.edges)});
      pieces.insert(pieces.end(),
                    {block, rows_of(graph(), nodes_in_whole(block).indices.slice(0, 0, block.num_targets()))});
    }
    Pack pack = picked.on(pieces.back());
    pack.graph = rows_of(graph(), nodes_in_whole(pieces.front()).indices);
    pack.wanted.hops = std::move(pieces);
    return pack;
  }

  std::shared_ptr<const LoneGraphExamples> whole_;
  EdgeDraw edges_;
  std::vector<int64_t> fanout_;
  int64_t largest_degree_ = largest_degree(graph());
};

}  // namespace

std::shared_ptr<const Examples> sample_neighbors(const std::shared_ptr<const Examples>& examples,
                                                 NeighborOptions options) {
  auto whole = std::dynamic_pointer_cast<const LoneGraphExamples>(examples);
  if (!whole) {
    fail(
        "sampler: neighbor is for the nodes, edges or links of one graph, but these examples are {}s. For one that is "
        "too large, set batch.oversize to stream.",
        examples->noun());
  }
  check_options(NeighborSampler::Options{.neighbors = options}, "sampler");
  return std::make_shared<SampledExamples>(std::move(whole), std::move(options));
}

}  // namespace graphfit
