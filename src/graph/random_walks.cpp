// The chance of being back at v after a + b steps is the sum over u of P^a[v, u] P^b[u, v]. So each walk goes only
// half way, once along the edges and once against them, which in a large graph reaches far fewer nodes.

#include <ATen/Parallel.h>

#include "core/tensors.h"
#include "graphfit/graph/transforms.h"

namespace graphfit {
namespace {

/// A sparse vector over the nodes.
class WalkFront {
 public:
  explicit WalkFront(int64_t nodes) : chances_(nodes) {}

  void add(int64_t node, double chance) {
    if (chance == 0) return;
    if (chances_[node] == 0) reached_.push_back(node);
    chances_[node] += chance;
  }
  void clear() {
    for (const int64_t node : reached_) chances_[node] = 0;
    reached_.clear();
  }
  double operator[](int64_t node) const { return chances_[node]; }
  const std::vector<int64_t>& reached() const { return reached_; }

 private:
  std::vector<double> chances_;
  std::vector<int64_t> reached_;
};

struct WalkRows {
  explicit WalkRows(const Csr& csr)
      : offsets(to_vector<int64_t>(csr.offsets)), nodes(to_vector<int64_t>(csr.indices)) {}
  std::span<const int64_t> operator[](int64_t row) const {
    return std::span(nodes).subspan(offsets[row], offsets[row + 1] - offsets[row]);
  }
  std::vector<int64_t> offsets;
  std::vector<int64_t> nodes;
};

}  // namespace

Graph RandomWalkFeatures::apply(const Graph& graph, Fitted /*fitted*/) const {
  const int64_t nodes = graph.num_nodes();
  const WalkRows successors(graph.with_attributes({}).outgoing());
  const WalkRows predecessors(graph.incoming());
  const Tensor features = at::empty({nodes, steps_}, at::kFloat);
  const auto out = elements<float>(features);

  at::parallel_for(0, nodes, 64, [&](int64_t first, int64_t end) {
    WalkFront away(nodes);
    WalkFront back(nodes);
    WalkFront next(nodes);
    for (int64_t start = first; start < end; ++start) {
      away.add(start, 1);
      back.add(start, 1);
      for (int64_t step = 0; step < steps_; ++step) {
        const bool goes_away = step % 2 == 0;
        WalkFront& moving = goes_away ? away : back;
        for (const int64_t node : moving.reached()) {
          for (const int64_t other : goes_away ? successors[node] : predecessors[node])
            next.add(other, moving[node] / static_cast<double>(successors[goes_away ? node : other].size()));
        }
        std::swap(moving, next);
        next.clear();
        double chance = 0;
        for (const int64_t node : back.reached()) chance += away[node] * back[node];
        out[start * steps_ + step] = static_cast<float>(chance);
      }
      away.clear();
      back.clear();
    }
  });
  return append_features(graph, Level::node, features);
}

}  // namespace graphfit
