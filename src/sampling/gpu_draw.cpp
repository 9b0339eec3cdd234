#include "sampling/gpu_draw.h"

#include <ATen/ATen.h>

#include "core/tensors.h"
#include "gpu/launch.h"
#include "graph/storage.h"
#include "kernels/neighbor_draw.h"
#include "sampling/edge_draw.h"

namespace graphfit {

using kernels::NeighborDraw;

GpuDraw::Sizes GpuDraw::bounds_for(int64_t seeds) const {
  Sizes bounds;
  int64_t nodes = seeds;
  for (const int64_t fanout : options_.fanout) {
    int64_t edges = nodes * most_drawn(whole_.storage().on_gpu->longest.incoming, fanout, options_.replacement);
    if (fanout < 0 || !options_.replacement) edges = std::min(edges, whole_.num_edges());
    nodes = std::min(nodes + edges, whole_.num_nodes());
    bounds.insert(bounds.end(), {nodes, edges});
  }
  return bounds;
}

bool GpuDraw::can_draw(int64_t seeds) const { return seeds > 0 && std::ranges::max(bounds_for(seeds)) < INT32_MAX / 2; }

std::vector<GpuDraw::Hop> GpuDraw::draw(const Request& request, const Sizes& sizes, const Tensor& found,
                                        Tensor& nodes) const {
  const auto array = [&](int64_t count, at::ScalarType dtype) {
    return at::empty({count}, at::dtype(dtype).device(whole_.device()));
  };
  const Csr& csr = whole_.incoming();
  Tensor weights;
  if (options_.weighted)
    weights = cached_on(whole_, "graphfit.draw_weights",
                        [&] { return whole_.attribute(Level::edge, attribute::weight).to(at::kFloat).contiguous(); });
  NeighborDraw args{
      .types = {.index64 = csr.offsets.scalar_type() == at::kLong},
      .graph = {csr.offsets.const_data_ptr(), csr.indices.const_data_ptr(), nullptr, whole_.num_targets()},
      .rules = {.weights = optional_output<const float>(weights),
                .hidden = request.hidden.const_data_ptr<int64_t>(),
                .hidden_count = request.hidden.size(0),
                .replacement = options_.replacement},
      .most_nodes = request.seeds.numel()};
  nodes = array(sizes[sizes.size() - 2], at::kLong);
  nodes.narrow(0, 0, request.seeds.numel()).copy_(request.seeds);
  const Tensor real_sizes = found.defined() ? found : array(std::ssize(sizes), at::kLong);
  const Tensor places = array(whole_.num_nodes(), at::kInt);
  const Tensor is_new = array(args.words(), at::kInt);
  Tensor ranks = array(args.words() + 1, at::kInt);
  args.nodes = nodes.data_ptr<int64_t>();
  args.places = places.data_ptr<int32_t>();
  args.is_new = static_cast<uint32_t*>(is_new.data_ptr());
  args.ranks = ranks.data_ptr<int32_t>();

  std::vector<Hop> hops;
  for (size_t index = 0; index < options_.fanout.size(); ++index) {
    args.rules.fanout = options_.fanout[index];
    args.key = request.key.with(index);
    args.most_targets = std::exchange(args.most_nodes, sizes[2 * index]);
    args.most_edges = sizes[2 * index + 1];
    args.targets = args.sizes;
    args.sizes = real_sizes.data_ptr<int64_t>() + 2 * index;
    Hop hop;
    hop.incoming.offsets = array(args.most_targets + 1, at::kInt);
    hop.incoming.indices = array(args.most_edges, at::kInt);
    hop.edges = array(args.most_edges, at::kLong);
    const Tensor counts = array(std::max(args.most_targets, args.words()) + 1, at::kInt);
    const Tensor clocks = array(options_.weighted ? args.most_edges : 0, at::kDouble);
    args.offsets = hop.incoming.offsets.data_ptr<int32_t>();
    args.sources = hop.incoming.indices.data_ptr<int32_t>();
    args.edges = hop.edges.data_ptr<int64_t>();
    args.counts = counts.data_ptr<int32_t>();
    args.clocks = clocks.data_ptr<double>();
    const auto run = [&](NeighborDraw::Pass pass) {
      args.pass = pass;
      launch_on_gpu(args, whole_.device());
    };
    const auto sum_counts_into = [&](Tensor& sums) {
      at::cumsum_out(sums, counts.narrow(0, 0, sums.numel()), 0, at::kInt);
    };
    run(NeighborDraw::Pass::count_edges);
    sum_counts_into(hop.incoming.offsets);
    run(NeighborDraw::Pass::draw);
    run(NeighborDraw::Pass::count_nodes);
    sum_counts_into(ranks);
    run(NeighborDraw::Pass::number);
    if (!found.defined()) hops.push_back(std::move(hop));
  }
  return hops;
}

void GpuDraw::measure(const Request& request, const Tensor& sizes) const {
  Tensor nodes;
  draw(request, bounds_for(request.seeds.numel()), sizes, nodes);
}

// A row of graph offsets for the seeds, and one for the nodes of each hop.
void GpuDraw::ship_sizes(int64_t seeds, const Sizes& sizes, Parcel& parcel, Tensor& slot) {
  std::vector<int32_t> offsets{0, static_cast<int32_t>(seeds)};
  for (size_t i = 0; i < sizes.size(); i += 2) offsets.insert(offsets.end(), {0, static_cast<int32_t>(sizes[i])});
  parcel.add(to_tensor(offsets).view({-1, 2}), slot);
}

std::vector<Graph> GpuDraw::pieces(const Request& request, const Sizes& sizes, const Tensor& shipped_sizes,
                                   const std::shared_future<std::vector<Graph>>& on_cpu) const {
  Tensor nodes;
  const std::vector<Hop> hops = draw(request, sizes, {}, nodes);
  const Tensor zeros = at::zeros({nodes.numel() + 1}, shipped_sizes.options());
  const auto nodes_within = [&](int64_t reach) { return reach == 0 ? request.seeds.numel() : sizes[2 * reach - 2]; };

  std::vector<Graph> all;
  // Its targets lie within `reach` hops of the seeds.
  const auto add_piece = [&](int64_t reach, const Hop* hop) {
    const int64_t targets = nodes_within(reach);
    auto storage = std::make_shared<Graph::Storage>();
    storage->num_sources = hop != nullptr ? nodes_within(reach + 1) : targets;
    storage->incoming = hop != nullptr ? hop->incoming : Csr{zeros.narrow(0, 0, targets + 1), zeros.narrow(0, 0, 0)};
    storage->graph_offsets = shipped_sizes[reach];
    storage->attributes.graph = whole_.attributes().graph;
    storage->origin = {whole_, {nodes.narrow(0, 0, storage->num_sources)}, {hop != nullptr ? hop->edges : Tensor()}};
    Graph::Storage::OnGpu& on_gpu = storage->on_gpu.emplace(Graph::Storage::OnGpu{});
    on_gpu.make_on_cpu = [on_cpu, index = all.size()] { return on_cpu.get()[index]; };
    if (hop != nullptr)
      on_gpu.longest.incoming =
          most_drawn(whole_.storage().on_gpu->longest.incoming, options_.fanout[reach], options_.replacement);
    all.emplace_back(std::move(storage));
  };
  add_piece(std::ssize(hops), nullptr);
  for (int64_t reach = std::ssize(hops); reach-- > 0;) {
    add_piece(reach, &hops[reach]);
    add_piece(reach, nullptr);
  }
  return all;
}

}  // namespace graphfit
