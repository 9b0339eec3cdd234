#include "graph/on_gpu.h"

#include <set>

#include "core/tensors.h"
#include "graph/storage.h"

namespace graphfit {
namespace {

void ship_csr(const Csr& csr, Parcel& parcel, Csr& slot) {
  parcel.add(csr.offsets, slot.offsets);
  parcel.add(csr.indices, slot.indices);
}

/// Calls `visit` with each tensor that a graph has on its device, or that it would take along.
template <class Visit>
void for_each_tensor(const Graph& graph, const Visit& visit) {
  const Graph::Storage& storage = graph.storage();
  const std::scoped_lock lock(storage.cache_mutex);
  const Csr& outgoing = storage.outgoing ? *storage.outgoing : storage.incoming;
  for (const Tensor* tensor : {&storage.incoming.offsets, &storage.incoming.indices, &outgoing.offsets,
                               &outgoing.indices, &storage.graph_offsets})
    visit(*tensor);
  for (const Level level : {Level::node, Level::edge, Level::graph}) {
    for (const auto& [name, tensor] : storage.attributes.at(level)) visit(tensor);
  }
  if (!storage.on_gpu) return;
  for (const Level level : {Level::node, Level::edge}) {
    const Tensor indices = storage.origin ? storage.origin->rows(level).indices : Tensor();
    if (indices.defined() && !indices.is_cpu()) visit(indices);
  }
  for (const auto& [name, tensor] : storage.cache) visit(tensor);
  for (const auto& [name, derived] : storage.graph_cache) for_each_tensor(derived, visit);
}

}  // namespace

int64_t longest_row(const Tensor& offsets) {
  return visit_index(offsets, [&]<class Index>(Index) {
    const auto starts = elements<const Index>(offsets);
    int64_t longest = 0;
    for (size_t i = 1; i < starts.size(); ++i) longest = std::max<int64_t>(longest, starts[i] - starts[i - 1]);
    return longest;
  });
}

Graph ship(const Graph& graph, Parcel& parcel, const ShipOptions& options) {
  if (graph.device() == parcel.device()) return graph;
  Graph on_cpu = graph.to(at::kCPU);
  if (parcel.device().is_cpu()) return on_cpu;
  const Graph::Storage& given = on_cpu.storage();
  auto storage = std::make_shared<Graph::Storage>();
  storage->num_sources = given.num_sources;
  storage->positions = given.positions;
  storage->origin = given.origin;
  storage->attributes.pools = given.attributes.pools;
  Graph::Storage::OnGpu& on_gpu = storage->on_gpu.emplace(Graph::Storage::OnGpu{});
  on_gpu.make_on_cpu = [on_cpu] { return on_cpu; };
  on_gpu.lasts = options.lasts;
  on_gpu.longest.incoming = longest_row(given.incoming.offsets);
  on_gpu.longest.graph = longest_row(given.graph_offsets);

  ship_csr(given.incoming, parcel, storage->incoming);
  parcel.add(given.graph_offsets, storage->graph_offsets);
  for (const Level level : {Level::node, Level::edge, Level::graph}) {
    for (const auto& [name, tensor] : given.attributes.at(level))
      parcel.add(tensor, storage->attributes.at(level)[name]);
  }
  const std::scoped_lock lock(given.cache_mutex);
  if (given.outgoing) on_gpu.longest.outgoing = longest_row(given.outgoing->offsets);
  if (options.lasts) return Graph(std::move(storage));

  if (given.outgoing) ship_csr(*given.outgoing, parcel, storage->outgoing.emplace());
  parcel.add(given.positions, on_gpu.positions);
  if (auto& origin = storage->origin) {
    for (Rows* rows : {&origin->nodes, &origin->edges}) parcel.add(rows->indices, rows->on_gpu);
    for (const auto& [name, table] : options.gathered ? origin->whole.attributes().at(*options.gathered) : TensorMap())
      parcel.add(table, origin->rows(*options.gathered), storage->attributes.at(*options.gathered)[name]);
  }
  return Graph(std::move(storage));
}

std::vector<Graph> cached_graphs(const Graph& graph, const std::string& name,
                                 const std::function<std::vector<Graph>(const Graph&)>& compute) {
  const std::scoped_lock lock(graph.storage().cache_mutex);
  auto& cache = graph.storage().graph_cache;
  const auto numbered = [&](size_t i) { return name + '#' + std::to_string(i); };
  std::vector<Graph> graphs;
  while (cache.contains(numbered(graphs.size()))) graphs.push_back(cache.at(numbered(graphs.size())));
  if (!graphs.empty()) return graphs;

  const at::NoGradGuard constant;
  graphs = compute(graph.to(at::kCPU));
  Parcel parcel(graph.device());
  for (Graph& own : graphs) own = ship(own, parcel, {.lasts = !is_passing_on_gpu(graph)});
  parcel.deliver();
  for (size_t i = 0; i < graphs.size(); ++i) cache.emplace(numbered(i), graphs[i]);
  return graphs;
}

int64_t bytes_on_gpu(const std::vector<Graph>& graphs) {
  int64_t bytes = 0;
  std::set<const void*> counted;
  const auto count = [&](const Tensor& tensor) {
    // On a GPU, a view holds its whole block.
    if (counted.insert(tensor.is_cpu() ? tensor.const_data_ptr() : tensor.storage().data()).second)
      bytes += static_cast<int64_t>(tensor.is_cpu() ? tensor.nbytes() : tensor.storage().nbytes()) + 512;
  };
  for (const Graph& graph : graphs) for_each_tensor(graph, count);
  return bytes;
}

std::optional<Graph> Residents::find(const Graph& on_cpu) const {
  const auto is_it = [&](const Graph& resident) { return resident.to(at::kCPU).is_same(on_cpu); };
  if (shared_ && is_it(*shared_)) return shared_;
  const auto found = std::ranges::find_if(kept_, is_it);
  return found == kept_.end() ? std::nullopt : std::optional(*found);
}

Graph Residents::share(const Graph& on_cpu) {
  const std::optional<Graph> found = find(on_cpu);
  shared_.reset();
  return shared_.emplace(found ? *found : on_cpu.to(device_));
}

void Residents::keep(const Graph& on_cpu) {
  const std::optional<Graph> found = find(on_cpu);
  kept_.push_back(found ? *found : on_cpu.to(device_));
}

}  // namespace graphfit
