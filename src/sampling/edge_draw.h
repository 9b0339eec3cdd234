#pragma once

#include <span>
#include <vector>

#include "graphfit/core/random.h"
#include "graphfit/sampling/neighbor_sampler.h"

namespace graphfit {

/// The most edges that a node draws from that many.
inline int64_t most_drawn(int64_t degree, int64_t fanout, bool replacement) {
  return fanout < 0 || degree == 0 ? degree : replacement ? fanout : std::min(degree, fanout);
}

/// With a fan-out for each hop of a model. Throws if it has another number of them, and not just one.
NeighborOptions for_hops(NeighborOptions options, int64_t hops);

/// Appends `fanout` different places among more than that many.
void draw_distinct(int64_t count, int64_t fanout, RandomStream& random, std::vector<int64_t>& places);

/// Draws among the edges into one node. Any number of threads may use it. `kernels::EdgeChoice` must draw the same.
class EdgeDraw {
 public:
  /// (target, source), sorted.
  using Hidden = std::span<const std::pair<int64_t, int64_t>>;

  EdgeDraw(Graph graph, const NeighborOptions& options);

  /// Appends the edges, rising, but none of `hidden`.
  void draw(int64_t node, int64_t fanout, RandomKey key, Hidden hidden, std::vector<int64_t>& edges) const;

 private:
  /// Each appends places among `count`, or among `candidates`.
  void draw_evenly(int64_t count, int64_t fanout, RandomStream& random, std::vector<int64_t>& places) const;
  void draw_by_weight(const std::vector<int64_t>& candidates, int64_t fanout, RandomStream& random,
                      std::vector<int64_t>& places) const;

  Graph graph_;
  Tensor weight_;  // float32 [edges], or undefined
  bool replacement_;
};

}  // namespace graphfit
