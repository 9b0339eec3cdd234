#include "graphfit/graph/graph.h"

#include <ATen/ATen.h>
#include <ATen/core/grad_mode.h>

#include "core/fail.h"
#include "core/tensors.h"
#include "graph/on_gpu.h"
#include "graph/sparse_rows.h"
#include "graph/storage.h"
#include "graphfit/core/fields.h"

namespace graphfit {

std::shared_ptr<Graph::Storage> copy_structure(const Graph& on_cpu) {
  const Graph::Storage& given = on_cpu.storage();
  auto storage = std::make_shared<Graph::Storage>();
  storage->incoming = given.incoming;
  storage->num_sources = given.num_sources;
  storage->graph_offsets = given.graph_offsets;
  storage->positions = given.positions;
  storage->origin = given.origin;
  storage->is_mapped = given.is_mapped;
  const std::scoped_lock lock(given.cache_mutex);
  storage->outgoing = given.outgoing;
  return storage;
}

std::vector<std::string> enum_names(Level /*level*/) { return {"node", "edge", "graph"}; }

TensorMap& Attributes::at(Level level) {
  if (level == Level::node) return node;
  return level == Level::edge ? edge : graph;
}

const TensorMap& Attributes::at(Level level) const { return const_cast<Attributes*>(this)->at(level); }

Graph::Graph() : Graph(from_csr({at::zeros({1}, at::kInt), at::empty({0}, at::kInt)}, 0)) {}

Graph::Graph(std::shared_ptr<const Storage> storage) : storage_(std::move(storage)) {}

int64_t Graph::num_sources() const { return storage_->num_sources; }
int64_t Graph::num_targets() const { return storage_->incoming.offsets.numel() - 1; }
int64_t Graph::num_edges() const { return storage_->incoming.indices.numel(); }
int64_t Graph::num_graphs() const { return storage_->graph_offsets.numel() - 1; }
at::Device Graph::device() const { return storage_->incoming.offsets.device(); }
const Csr& Graph::incoming() const { return storage_->incoming; }
const Tensor& Graph::graph_offsets() const { return storage_->graph_offsets; }
const Attributes& Graph::attributes() const { return storage_->attributes; }

int64_t Graph::count(Level level) const {
  if (level == Level::node) return num_nodes();
  return level == Level::edge ? num_edges() : num_graphs();
}

Tensor Graph::attribute(Level level, std::string_view name) const {
  const TensorMap& tensors = attributes().at(level);
  const auto found = tensors.find(name);
  if (found != tensors.end()) return found->second;
  if (level == Level::node && is_sparse(*this, name))
    return cached_on(*this, fmt::format("graphfit.dense.{}", name),
                     [&] { return SparseRows::of(*this, name).value().dense(); });
  const std::optional<Storage::Origin>& origin = storage_->origin;
  const Tensor of_whole = origin ? origin->whole.attribute(level, name) : Tensor();
  if (!of_whole.defined() || level == Level::graph) return {};
  return cached_on(*this, fmt::format("graphfit.{}.{}", name_of(level), name),
                   [&] { return origin->rows(level).of(of_whole); });
}

void check_attributes(const Graph& graph) {
  for (const Level level : {Level::node, Level::edge, Level::graph}) {
    const std::string noun = name_of(level);
    for (const auto& [name, tensor] : graph.attributes().at(level)) {
      if (!tensor.defined() || tensor.dim() == 0 || tensor.size(0) != graph.count(level)) {
        fail("{0} attribute \"{1}\" needs a row for each of the {2} {0}s, but its shape is [{3}].", noun, name,
             graph.count(level), fmt::join(tensor.sizes(), ", "));
      }
      if (tensor.device() != graph.device()) {
        fail("{} attribute \"{}\" is on {}, but the graph is on {}.", noun, name, tensor.device().str(),
             graph.device().str());
      }
    }
  }
}

Graph Graph::with_attributes(Attributes attributes) const {
  if (storage_->on_gpu) {
    for (TensorMap* tensors : {&attributes.node, &attributes.edge, &attributes.graph}) {
      for (auto& [name, tensor] : *tensors) tensor = tensor.cpu();
    }
    return to(at::kCPU).with_attributes(std::move(attributes)).to(device());
  }
  auto storage = copy_structure(*this);
  storage->attributes = std::move(attributes);
  Graph graph(std::move(storage));
  check_attributes(graph);
  return graph;
}

Tensor cached_on(const Graph& graph, std::string_view name, const std::function<Tensor()>& compute) {
  const Graph::Storage& storage = graph.storage();
  const std::scoped_lock lock(storage.cache_mutex);
  if (const auto found = storage.cache.find(name); found != storage.cache.end()) return found->second;
  const at::NoGradGuard constant;
  Tensor tensor = transfer(compute(), graph.device());
  storage.cache.emplace(name, tensor);
  return tensor;
}

Tensor Graph::cached(std::string_view name, const std::function<Tensor(const Graph&)>& compute) const {
  return cached_on(*this, name, [&] { return compute(to(at::kCPU)); });
}

Tensor Graph::cached_by_node(std::string_view name, const std::function<Tensor(const Graph&)>& compute) const {
  const std::optional<Storage::Origin>& origin = storage_->origin;
  if (!origin) return cached(name, compute);
  return cached_on(*this, name, [&] { return origin->nodes.of(origin->whole.cached(name, compute)); });
}

Graph Graph::cached_graph(std::string_view name, const std::function<Graph(const Graph&)>& compute) const {
  const std::scoped_lock lock(storage_->cache_mutex);
  if (const auto found = storage_->graph_cache.find(name); found != storage_->graph_cache.end()) return found->second;
  const at::NoGradGuard constant;
  const Graph computed = compute(to(at::kCPU)).to(at::kCPU);
  const auto storage = copy_structure(computed);
  storage->attributes = computed.attributes();
  if (computed.num_graphs() == num_graphs()) storage->positions = storage_->positions;
  return storage_->graph_cache.emplace(name, Graph(storage).to(device())).first->second;
}

Graph Graph::to(at::Device device) const {
  if (device == this->device() || (device.is_cpu() && !storage_->on_gpu)) return *this;
  if (device.is_cpu()) {
    const std::scoped_lock lock(storage_->cache_mutex);
    if (!storage_->on_cpu) storage_->on_cpu = storage_->on_gpu->make_on_cpu();
    return *storage_->on_cpu;
  }
  Parcel parcel(device);
  Graph moved = ship(*this, parcel, {.lasts = true});
  parcel.deliver();
  return moved;
}

}  // namespace graphfit
