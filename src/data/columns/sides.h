#pragma once

#include <optional>

#include "graphfit/data/dataset.h"

namespace graphfit {

/// The node column that tells the sides of a bipartite graph apart.
inline constexpr const char* side_column = "bipartite";

/// int32 [nodes] 0 or 1 for the side of a node, and -1 where that is not known; undefined unless the graph has two. It
/// has if every edge crosses between the values of `side_column`, or if no source is ever a target. Throws if
/// `is_bipartite` says otherwise.
Tensor sides_of(const Dataset& dataset, std::optional<bool> is_bipartite);

}  // namespace graphfit
