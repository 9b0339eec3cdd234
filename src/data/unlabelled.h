#pragma once

#include "graphfit/data/prepare.h"

namespace graphfit {

/// Data that a run is to be applied to. `data.test` holds the examples. In place of targets they carry the number of
/// their row among the outputs, so that each output finds its place however packs are ordered or cut.
struct Unlabelled {
  PreparedData data;
  Level level = Level::node;
  Tensor rows{};   ///< int64 The dataset's node or graph for each output, or for edges, [outputs, 2] with both ends.
  Tensor edges{};  ///< int64 [outputs] The dataset's edge for each, where there is one.
};

struct UnlabelledOptions {
  bool of_nodes = false;  ///< in a task on edges, the nodes in their place
  std::optional<std::string> part{};
  uint64_t seed = 0;
  Tensor pairs{};  ///< int64 [pairs, 2] in the dataset's numbers, in place of its edges
};

Unlabelled prepare_unlabelled(const Dataset& dataset, const DataOptions& options, Schema schema,
                              const UnlabelledOptions& wanted);

}  // namespace graphfit
