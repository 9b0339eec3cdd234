#pragma once

#include "graphfit/data/options.h"

namespace graphfit {

/// A graph with `data.edges.time`, as two related tables: nodes, and edges between them. A node is asked about at
/// `data.nodes.time`, or else at the time by which the data is split.
Dataset read_timed_edges(const DataOptions& options);

}  // namespace graphfit
