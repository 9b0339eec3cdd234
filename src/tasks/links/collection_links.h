#pragma once

#include "tasks/links/link_examples.h"

namespace graphfit {

/// As `link_examples`, but an example is a graph with its links of that part. Negatives lie within the graph: new ones
/// in each step of training, and fixed ones in the other parts.
Parts collection_link_examples(const Graph& collection, const Links& links, int64_t negatives, RandomKey key,
                               const std::vector<std::string>& graph_ids);

}  // namespace graphfit
