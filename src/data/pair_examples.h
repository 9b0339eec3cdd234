#pragma once

#include <array>

#include "data/example_sets.h"

namespace graphfit {

/// The labelled edges of one graph. Every pack is the whole graph.
std::shared_ptr<const Examples> edge_examples(const Graph& graph, Labelled labelled, NodeNames names);

/// Any pairs of its nodes, as int64 [pairs, 2].
std::shared_ptr<const Examples> pair_examples(const Graph& graph, Labelled labelled, Tensor ends, NodeNames names);

/// One unordered pair for each link, among the nodes of the graph after its transforms.
struct Links {
  Tensor ends;          ///< int64 [links, 2]
  Tensor dataset_rows;  ///< int64 [links] An edge of the dataset for each.
  Tensor parts;         ///< int8 [links]
};

/// The training, validation and test examples of link prediction.
///
/// A training example is a link, and brings `negatives` new pairs in each step. These avoid the links in `graph`, and
/// know nothing of the held-out ones. The other parts have fixed negatives, which are no link of any part.
std::array<std::shared_ptr<const Examples>, 3> link_examples(const Graph& graph, const Links& links, int64_t negatives,
                                                             RandomKey key, const NodeNames& names);

}  // namespace graphfit
