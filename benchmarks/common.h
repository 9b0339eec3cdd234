#pragma once

#include <graphfit/graphfit.h>

/// The size of ogbn-arxiv. One end of each edge is uniform; the other has rank r with a chance of about r^-0.75.
inline graphfit::Graph power_law_graph() {
  constexpr int64_t nodes = 169'343;
  constexpr int64_t edges = 1'166'243;
  torch::manual_seed(0);
  const torch::Tensor chances =
      torch::arange(1, nodes + 1, torch::kDouble).pow(-0.75).index_select(0, torch::randperm(nodes));
  return graphfit::Graph::from_edges(torch::randint(nodes, {edges}, torch::kLong), chances.multinomial(edges, true),
                                     nodes);
}

inline double median(std::vector<double> values) {
  std::ranges::sort(values);
  return values[values.size() / 2];
}
