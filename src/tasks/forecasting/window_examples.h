#pragma once

#include <memory>

#include "data/examples/example_sets.h"

namespace graphfit {

struct Windows {
  Graph graph;     ///< each of its columns of sequences has the first window
  Tensor targets;  ///< float32 [steps of all nodes, channels], laid out like the pools, and in the data's own units
  std::vector<double> fallbacks;  ///< by channel, the last value of a window that is all blank
  int64_t steps;
  int64_t window;
  int64_t horizon;
  NodeNames names;
};

/// float32 [starts, channels] The last value that is not blank in the windows of `targets` from each of `starts`.
Tensor last_known_values(const Tensor& targets, const Tensor& starts, int64_t window,
                         const std::vector<double>& fallbacks);

/// The windows whose whole horizon lies in `is_member` (bool [steps]) and has a value. A window itself may reach back
/// into an earlier part. Each is a copy of the graph, whose targets are [nodes * horizon, channels].
std::shared_ptr<const Examples> window_examples(const Windows& windows, const Tensor& is_member);

/// The graph as it is, with the numbers of its nodes * horizon outputs as targets.
std::shared_ptr<const Examples> next_window_examples(const Graph& graph, int64_t horizon);

}  // namespace graphfit
