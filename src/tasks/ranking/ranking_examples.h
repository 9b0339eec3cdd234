#pragma once

#include "data/examples/example_sets.h"
#include "tasks/ranking/ranked_links.h"

namespace graphfit {

// The examples of ranked.h.

/// `links` is int32 [links, 3]: distinct sources, relations and targets, in their order. Each brings new negatives in
/// each step, unless `options` say that it stands against all candidates.
std::shared_ptr<const Examples> training_links(const Graph& graph, const Tensor& links, int64_t relations,
                                               const DataOptions& options, NodeNames names);

/// `ends` is int64 [rows, 2], a source and its truth, or [rows, 1]. `queries` is int64 [rows, 1].
std::shared_ptr<const Examples> ranked_rows(const Graph& graph, const Tensor& ends, const Tensor& queries,
                                            NodeNames names);

}  // namespace graphfit
