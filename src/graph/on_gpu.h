#pragma once

// Graphs that go to a GPU, and those that stay there.

#include <optional>
#include <vector>

#include "gpu/parcel.h"
#include "graphfit/graph/graph.h"

namespace graphfit {

/// What `ship` sends beside the graph's own tensors.
struct ShipOptions {
  bool lasts = false;               ///< see `Storage::OnGpu`
  std::optional<Level> gathered{};  ///< for a piece, whose attributes of this level would otherwise follow one by one
};

/// The graph on the parcel's device, which may be used once that has been delivered.
Graph ship(const Graph& graph, Parcel& parcel, const ShipOptions& options = {});

/// `Graph::cached_graph` for several at once, which go to a GPU as one copy.
std::vector<Graph> cached_graphs(const Graph& graph, const std::string& name,
                                 const std::function<std::vector<Graph>(const Graph& on_cpu)>& compute);

/// What graphs take on a GPU: those that are there, with all that they have cached so far.
int64_t bytes_on_gpu(const std::vector<Graph>& graphs);

/// The graphs that stay on a device between steps.
class Residents {
 public:
  explicit Residents(at::Device device) : device_(device) {}

  at::Device device() const { return device_; }
  std::optional<Graph> find(const Graph& on_cpu) const;

  /// The graph that all packs share. It takes the place of the last one.
  Graph share(const Graph& on_cpu);
  void forget_shared() { shared_.reset(); }

  /// One that packs are collated or sampled from, where there is room for it.
  void keep(const Graph& on_cpu);
  /// Returns whether there was any.
  bool forget_kept() { return !std::exchange(kept_, {}).empty(); }

 private:
  at::Device device_;
  std::optional<Graph> shared_;
  std::vector<Graph> kept_;
};

}  // namespace graphfit
