#pragma once

#include "data/examples/pair_examples.h"
#include "data/preparation/preparation.h"

namespace graphfit {

/// One unordered pair for each link, among the nodes of the graph after its transforms.
struct Links {
  Tensor ends;          ///< int64 [links, 2]
  Tensor dataset_rows;  ///< int64 [links] An edge of the dataset for each.
  Tensor parts;         ///< int8 [links]
  Tensor sides{};       ///< as `NonEdges` takes them
  bool hides_those_of_a_step = false;
};

/// The training, validation and test examples of link prediction.
///
/// A training example is a link, and brings `negatives` new pairs in each step. These avoid the links in `graph`, and
/// know nothing of the held-out ones. The other parts have fixed negatives, which are no link of any part.
Parts link_examples(const Graph& graph, const Links& links, int64_t negatives, RandomKey key, const NodeNames& names);

/// Refuses that many beyond one for each link, if there is no room for them.
void check_negatives(int64_t count, std::string_view where, std::string_view way_out);

}  // namespace graphfit
