#pragma once

#include <memory>

#include "graphfit/data/examples.h"

namespace graphfit {

// In both, `labels` is int32 with -1 for a row that is unlabelled or belongs to another part of the split.

/// The graphs that have a label, or that have a labelled node when `label_level` is node.
std::shared_ptr<const Examples> graph_examples(const Graph& collection, const Tensor& labels, Level label_level,
                                               const std::vector<std::string>& graph_ids);

/// The labelled nodes of one graph. Every pack is the whole graph.
std::shared_ptr<const Examples> node_examples(const Graph& graph, const Tensor& labels);

}  // namespace graphfit
