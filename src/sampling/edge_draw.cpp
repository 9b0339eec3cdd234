#include "sampling/edge_draw.h"

#include <ATen/ATen.h>

#include <numeric>

#include "core/fail.h"
#include "core/tensors.h"
#include "graph/storage.h"

namespace graphfit {

EdgeDraw::EdgeDraw(Graph graph, const NeighborOptions& options)
    : graph_(std::move(graph)), replacement_(options.replacement) {
  if (!options.weighted) return;
  weight_ = graph_.attribute(Level::edge, attribute::weight);
  if (!weight_.defined())
    fail("sampler.weighted: needs an edge column named weight, which data.features must not leave out.");
  weight_ = weight_.to(at::kFloat).contiguous();
  if (const double least = weight_.numel() == 0 ? 0 : weight_.min().item<double>(); least < 0 || std::isnan(least))
    fail("sampler.weighted: needs weights of at least 0, but an edge has {}.", least);
}

void EdgeDraw::draw(int64_t node, int64_t fanout, RandomKey key, Hidden hidden, std::vector<int64_t>& edges) const {
  const Csr& csr = graph_.incoming();
  const int64_t first = index_at(csr.offsets, node);
  const int64_t degree = index_at(csr.offsets, node + 1) - first;
  const auto own_hidden = std::ranges::equal_range(hidden, node, {}, &Hidden::value_type::first);
  const bool is_filtered = weight_.defined() || !own_hidden.empty();
  std::vector<int64_t> candidates;
  const float* weights = weight_.defined() ? weight_.const_data_ptr<float>() : nullptr;
  for (int64_t edge = first; is_filtered && edge < first + degree; ++edge) {
    if (weights != nullptr && weights[edge] == 0) continue;
    if (own_hidden.empty() || !std::ranges::binary_search(own_hidden, std::pair(node, index_at(csr.indices, edge))))
      candidates.push_back(edge);
  }

  const int64_t count = is_filtered ? std::ssize(candidates) : degree;
  const auto before = std::ssize(edges);
  if (count == 0 || fanout < 0 || (count <= fanout && !replacement_)) {
    edges.resize(before + count);
    std::iota(edges.begin() + before, edges.end(), 0);
  } else {
    RandomStream random(key);
    weights != nullptr ? draw_by_weight(candidates, fanout, random, edges) : draw_evenly(count, fanout, random, edges);
    std::sort(edges.begin() + before, edges.end());
  }
  for (int64_t& edge : std::span(edges).subspan(before)) edge = is_filtered ? candidates[edge] : first + edge;
}

void EdgeDraw::draw_evenly(int64_t count, int64_t fanout, RandomStream& random, std::vector<int64_t>& places) const {
  if (!replacement_) return draw_distinct(count, fanout, random, places);
  for (int64_t i = 0; i < fanout; ++i) places.push_back(random.below(count));
}

void draw_distinct(int64_t count, int64_t fanout, RandomStream& random, std::vector<int64_t>& places) {
  const auto before = std::ssize(places);
  if (fanout * fanout < 16 * count) {  // Floyd's method, whose cost does not grow with a hub
    for (int64_t last = count - fanout; last < count; ++last) {
      const int64_t place = random.below(last + 1);
      places.push_back(std::find(places.begin() + before, places.end(), place) == places.end() ? place : last);
    }
  } else {
    for (int64_t place = 0, left = fanout; left > 0; ++place) {
      if (random.below(count - place) >= left) continue;
      places.push_back(place);
      --left;
    }
  }
}

void EdgeDraw::draw_by_weight(const std::vector<int64_t>& candidates, int64_t fanout, RandomStream& random,
                              std::vector<int64_t>& places) const {
  const float* weights = weight_.const_data_ptr<float>();
  if (replacement_) {
    std::vector<double> sums(candidates.size());
    std::transform_inclusive_scan(candidates.begin(), candidates.end(), sums.begin(), std::plus{},
                                  [&](int64_t edge) { return double{weights[edge]}; });
    for (int64_t i = 0; i < fanout; ++i)
      places.push_back(std::upper_bound(sums.begin(), sums.end() - 1, random.uniform() * sums.back()) - sums.begin());
    return;
  }
  // The first exponential clocks to ring, which equals drawing one after another (Efraimidis and Spirakis 2006).
  std::vector<std::pair<double, int64_t>> clocks(candidates.size());
  for (int64_t i = 0; i < std::ssize(clocks); ++i)
    clocks[i] = {-std::log1p(-random.uniform()) / weights[candidates[i]], i};
  std::ranges::nth_element(clocks, clocks.begin() + fanout);
  for (const auto& clock : std::span(clocks).first(fanout)) places.push_back(clock.second);
}

}  // namespace graphfit
