#include <ATen/ATen.h>
#include <ATen/Parallel.h>

#include <deque>

#include "core/fail.h"
#include "core/tensors.h"
#include "core/threads.h"
#include "data/examples/example_sets.h"
#include "data/examples/gpu_examples.h"
#include "data/examples/shipment.h"
#include "graph/block.h"
#include "graph/on_gpu.h"
#include "graph/storage.h"
#include "sampling/edge_draw.h"
#include "sampling/gpu_draw.h"
#include "sampling/sampled_questions.h"

namespace graphfit {
namespace {

using NodePairs = std::vector<std::pair<int64_t, int64_t>>;

/// It holds no tensor, so that what the budget measures does not depend on when a thread made it.
struct SampledHop {
  std::vector<int32_t> offsets{0};
  std::vector<int64_t> edges;
  BlockNumbering numbering;
};

/// Where the sample of a pack starts.
struct Seeds {
  Picked picked;  ///< whose nodes are numbered among the seeds
  std::vector<int64_t> nodes;
  NodePairs hidden;
  RandomKey key;

  /// `request` must stay where it is until the parcel has been delivered.
  void ship(Parcel& parcel, GpuDraw::Request& request) const {
    std::vector<int64_t> ends;
    for (const auto& [target, source] : hidden) ends.insert(ends.end(), {target, source});
    parcel.add(to_tensor(nodes), request.seeds);
    parcel.add(to_tensor(ends).view({std::ssize(hidden), 2}), request.hidden);
  }
};

class SampledExamples final : public Examples,
                              public GpuExamples,
                              public std::enable_shared_from_this<SampledExamples> {
 public:
  SampledExamples(std::shared_ptr<const LoneGraphExamples> whole, NeighborOptions options)
      : whole_(std::move(whole)), edges_(graph(), options), options_(std::move(options)) {}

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
      size.nodes = whole_->seeds(example);
    }
    for (const int64_t fanout : options_.fanout) {
      int64_t edges = size.nodes * most_drawn(std::exchange(degree, largest_degree_), fanout, options_.replacement);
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
    Seeds seeds = seeds_of({draws, step});
    // In the background, it leaves most cores to the step that is running.
    const int64_t threads = policy == std::launch::async ? at::get_num_threads() / 8 + 1 : at::get_num_threads();
    auto hops = std::async(policy, [self = shared_from_this(), nodes = std::move(seeds.nodes),
                                    hidden = std::move(seeds.hidden), key = seeds.key, threads, policy] {
      const BackgroundWork beside(policy == std::launch::async, threads);
      return self->sample(nodes, key, hidden, threads);
    });
    return std::async(std::launch::deferred,
                      [self = shared_from_this(), hops = std::move(hops), picked = std::move(seeds.picked)]() mutable {
                        std::vector<Graph> pieces = self->pieces_of(hops.get());
                        return with_pieces(picked.on(pieces.back()), pieces);
                      });
  }

  // Encoders cut their chunks on the host, which would have to sample too.
  std::vector<Graph> graphs_to_keep() const override {
    return graph().attributes().pools.empty() ? std::vector{graph()} : std::vector<Graph>();
  }

  std::vector<Sizes> measure(const std::vector<Graph>& kept, std::span<const PackOrder> packs) const override {
    constexpr int64_t most_bytes_at_once = 1 << 20;
    const GpuDraw draw(kept[0], options_);
    const Tensor sizes =
        at::zeros({std::ssize(packs), 2 * std::ssize(options_.fanout)}, at::dtype(at::kLong).device(kept[0].device()));
    for (int64_t next = 0; next < std::ssize(packs);) {
      Parcel parcel(sizes.device());
      std::deque<GpuDraw::Request> requests;
      const int64_t first = next;
      while (next < std::ssize(packs) && parcel.bytes() < most_bytes_at_once) {
        const Seeds seeds = seeds_of(packs[next++]);
        seeds.ship(parcel, requests.emplace_back(GpuDraw::Request{{}, {}, seeds.key}));
      }
      parcel.deliver();
      for (int64_t i = first; const GpuDraw::Request& request : requests) {
        if (draw.can_draw(request.seeds.numel())) draw.measure(request, sizes[i]);
        ++i;
      }
    }
    std::vector<Sizes> measured;
    for (const Tensor& row : sizes.cpu().unbind())
      measured.push_back(index_at(row, 0) > 0 ? to_vector<int64_t>(row) : Sizes());
    return measured;
  }

  std::optional<Pack> collate_on_gpu(const std::vector<Graph>& kept, const PackOrder& order,
                                     const Sizes& sizes) const override {
    if (sizes.empty()) return std::nullopt;
    const Seeds seeds = seeds_of(order);
    const Pack on_cpu = seeds.picked.on(rows_of(graph(), to_tensor(seeds.nodes)));
    Pack pack = on_cpu;
    Parcel parcel(kept[0].device());
    GpuDraw::Request request{{}, {}, seeds.key};
    Tensor shipped_sizes;
    ship_rows(on_cpu, parcel, pack);
    if (on_cpu.wanted.pairs) pack.wanted.pairs = ship(*on_cpu.wanted.pairs, parcel);
    seeds.ship(parcel, request);
    GpuDraw::ship_sizes(std::ssize(seeds.nodes), sizes, parcel, shipped_sizes);
    parcel.deliver();

    const std::shared_future<std::vector<Graph>> pieces_on_cpu =
        std::async(std::launch::deferred, [self = shared_from_this(), seeds] {
          return self->pieces_of(self->sample(seeds.nodes, seeds.key, seeds.hidden, at::get_num_threads()));
        });
    return with_pieces(pack, GpuDraw(kept[0], options_).pieces(request, sizes, shipped_sizes, pieces_on_cpu));
  }

 private:
  const Graph& graph() const { return whole_->graph(); }

  Seeds seeds_of(const PackOrder& order) const {
    Seeds seeds{whole_->pick(order.draws, order.step), {}, {}, order.step.key.with("neighbors")};
    seeds.nodes = to_vector<int64_t>(seeds.picked.nodes);
    std::ranges::sort(seeds.nodes);
    seeds.nodes.erase(std::ranges::unique(seeds.nodes).begin(), seeds.nodes.end());
    seeds.picked.nodes = at::searchsorted(to_tensor(seeds.nodes), seeds.picked.nodes);
    seeds.hidden = whole_->supervised_links(order.step.draws.empty() ? order.draws : order.step.draws);
    std::ranges::sort(seeds.hidden);
    return seeds;
  }

  SampledHop sample_hop(std::span<const int64_t> targets, int64_t fanout, RandomKey key, const NodePairs& hidden,
                        int64_t threads) const {
    std::vector<SampledHop> parts(std::clamp<int64_t>(std::ssize(targets) / 512, 1, threads));
    const auto sample_part = [&](int64_t part) {
      SampledHop& own = parts[part];
      const int64_t usual_edges = std::clamp<int64_t>(fanout, 0, graph().num_edges() / graph().num_nodes() + 1);
      own.edges.reserve((targets.size() / parts.size() + 1) * usual_edges);
      for (size_t i = targets.size() * part / parts.size(); i < targets.size() * (part + 1) / parts.size(); ++i) {
        edges_.draw(targets[i], fanout, key.with(targets[i]), hidden, own.edges);
        own.offsets.push_back(static_cast<int32_t>(own.edges.size()));
      }
    };
    if (parts.size() == 1 || op_threads() > 1) {
      share_tasks(std::ssize(parts), sample_part);
    } else {  // in the background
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
    hops.reserve(options_.fanout.size());
    for (const int64_t fanout : options_.fanout)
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

  /// A pack's graph, and then its `Wanted::hops`.
  std::vector<Graph> pieces_of(const std::vector<SampledHop>& hops) const {
    std::vector<Graph> pieces;
    for (size_t left = hops.size(); left > 0; --left) {
      const SampledHop& hop = hops[left - 1];
      const Graph block = make_block(graph(), to_tensor(hop.offsets), hop.numbering, {to_tensor(hop.edges)});
      const Tensor& nodes = nodes_in_whole(block).indices;
      if (pieces.empty()) pieces.push_back(rows_of(graph(), nodes));
      pieces.insert(pieces.end(), {block, rows_of(graph(), nodes.slice(0, 0, block.num_targets()))});
    }
    return pieces;
  }

  static Pack with_pieces(Pack pack, const std::vector<Graph>& pieces) {
    pack.graph = pieces.front();
    pack.wanted.hops.assign(pieces.begin() + 1, pieces.end());
    return pack;
  }

  std::shared_ptr<const LoneGraphExamples> whole_;
  EdgeDraw edges_;
  NeighborOptions options_;
  int64_t largest_degree_ = longest_row(graph().incoming().offsets);
};

}  // namespace

std::shared_ptr<const Examples> sample_neighbors(const std::shared_ptr<const Examples>& examples,
                                                 NeighborOptions options) {
  check_options(NeighborSampler::Options{.neighbors = options}, "sampler");
  if (const auto* questions = dynamic_cast<const QuestionExamples*>(examples.get()))
    return sample_questions(*questions, std::move(options));
  if (options.pick == Pick::latest)
    fail("sampler.pick: latest needs times, from data.tables or data.edges.time. Add those, or remove it.");
  auto whole = std::dynamic_pointer_cast<const LoneGraphExamples>(examples);
  if (!whole) {
    fail(
        "sampler: neighbor is for the nodes, edges or links of one graph, but these examples are {}s. For one that is "
        "too large, set batch.oversize to stream.",
        examples->noun());
  }
  return std::make_shared<SampledExamples>(std::move(whole), std::move(options));
}

}  // namespace graphfit
