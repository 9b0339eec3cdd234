#pragma once

#include <string>
#include <vector>

#include "graphfit/nn/stage.h"

namespace graphfit::testing {

struct LayerCheckOptions {
  /// The graphs get edge features, weights and types to match.
  Dims dims{.in = 8, .out = 8, .edge = 3, .depth = 1, .relations = 3};
  bool equivariant = true;  ///< false for a layer that reads its sources in order, such as an LSTM
  uint64_t seed = 0;
};

/// Runs a layer in float64 on small random graphs, and returns what is wrong with it in words; nothing if all is well.
///
/// - The gradient of each input and parameter matches finite differences.
/// - Renumbering the nodes only renumbers the outputs.
/// - A graph gives the same outputs and gradients alone as beside others, in training too.
/// - It stays finite with no nodes, no edges, loops, duplicates and a hub, and remembers no earlier graph.
/// - No output depends on a node beyond its `reach`.
///
/// With GoogleTest: `EXPECT_THAT(check_layer(recipe<MyLayer>("my_layer")), IsEmpty())`.
std::vector<std::string> check_layer(const Recipe<Stage>& layer, const LayerCheckOptions& options = {});

}  // namespace graphfit::testing
