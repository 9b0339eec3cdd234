#pragma once

#include "core/fail.h"
#include "data/splits/split.h"

namespace graphfit {

/// A dataset may bring the validation and test pairs of link prediction, as pools of its graph, int64 [pairs, 2]. All
/// its edges then train.
inline std::string given_pairs_pool(Part part, bool are_links) {
  return fmt::format("graphfit.{}_{}", part == val_part ? "val" : "test", are_links ? "links" : "negatives");
}

inline bool has_given_links(const Dataset& dataset) {
  return dataset.graph.attributes().pools.contains(given_pairs_pool(test_part, true));
}

}  // namespace graphfit
