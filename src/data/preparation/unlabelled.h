#pragma once

#include "data/encoding/transformed.h"
#include "data/time/moments.h"
#include "graphfit/data/predictions.h"
#include "graphfit/data/prepare.h"

namespace graphfit {

/// Data that a run is to be applied to. `data.test` holds the examples. In place of targets they carry the number of
/// their row among the outputs, so that each output finds its place however packs are ordered or cut.
struct Unlabelled {
  PreparedData data;
  Level level = Level::node;
  Tensor rows{};   ///< int64 The dataset's node or graph for each output, or for edges, [outputs, 2] with both ends.
  Tensor edges{};  ///< int64 [outputs] The dataset's edge for each, where there is one.
  bool are_steps = false;  ///< each row comes `DataShape::horizon` times, once for each step ahead
  Times times{};           ///< of related tables: when each of the dataset's questions is asked

  /// Of a task that ranks, where each output becomes several rows.
  struct Lists {
    int64_t k = 0;
    int64_t first_number = 0;  ///< that the targets give to the first output
    std::function<Predictions(int64_t first, const Tensor& outputs)> spell{};
  };
  Lists lists{};
};

struct UnlabelledOptions {
  bool embeddings = false;  ///< in a task on edges, those of the nodes
  std::optional<std::string> part{};
  uint64_t seed = 0;
  Tensor pairs{};  ///< int64 [pairs, 2] in the dataset's numbers, in place of its edges
  std::optional<std::string> at{};
  int64_t top = 10;
};

/// The dataset as the run's model reads it. `kept_edges` is a bool for each edge, if it may not see all.
/// `of_edges` are attributes that need no encoding.
Transformed encode_unlabelled(const Dataset& dataset, const DataOptions& options, Schema& schema,
                              const Tensor& kept_edges, bool follows_edges, const TensorMap& of_edges = {});

/// Every node, edge or graph of that, or those in the wanted part of the split.
Unlabelled unlabelled_rows(const Dataset& dataset, const DataOptions& options, Schema schema, const Transformed& data,
                           Level level, const UnlabelledOptions& wanted);

/// The wanted pairs, or else the edges as they were listed.
Unlabelled unlabelled_pairs(const Dataset& dataset, Schema schema, const Transformed& data,
                            const UnlabelledOptions& wanted);

[[noreturn]] void refuse_part(const Schema& schema);

/// int64 [edges, 2]
Tensor ends_of_edges(const Graph& graph);
/// `Dataset::edge_places`, or else as if the edges had been listed in their order.
Tensor places_of_edges(const Dataset& dataset);

}  // namespace graphfit
