#pragma once

#include "data/preparation/preparation.h"
#include "tasks/ranking/ranked_links.h"

namespace graphfit {

/// What a model that ranks reads: each node's features and row of vectors, and the training links in both directions.
struct RankingInputs {
  /// If it `fits`, it completes the schema.
  RankingInputs(const RankedData& data, std::span<const RankedLink> links, const DataOptions& options, Schema& schema,
                bool fits, const TensorMap& pools);

  Graph graph;
  DataShape shape;
  NodeNames names;
};

/// With their reverses; 1 for pairs.
inline int64_t count_relations(const std::vector<std::string>& names) {
  return std::max<int64_t>(2 * std::ssize(names), 1);
}

}  // namespace graphfit
