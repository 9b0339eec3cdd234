#pragma once

#include <string>
#include <vector>

#include "graphfit/graph/graph.h"

namespace graphfit {

enum class Task {
  node_classification,
  node_multilabel,
  node_regression,
  edge_classification,
  edge_multilabel,
  edge_regression,
  graph_classification,
  graph_multilabel,
  graph_regression,
  link_prediction,
  forecasting,
  node_to_sequence,
  graph_to_sequence,
};
std::vector<std::string> enum_names(Task);

/// What a task's targets are. Outputs are always [targets, outputs].
enum class TargetKind {
  classes,  ///< int64 [targets]; the outputs are logits
  labels,   ///< float [targets, outputs], each 0, 1, or NaN where it is missing; the outputs are logits
  values,   ///< float [targets, outputs], with NaN where one is missing
  links,    ///< float [targets, 1]: 1 for a link and 0 for a negative sample; the outputs are logits
  /// int64 [targets, 2]: a start and a length in the pool `attribute::target_tokens`. The two outputs are sums over
  /// the tokens and the end, under teacher forcing: of -log p, and of 1 where the likeliest token is right.
  sequence,
};

TargetKind target_kind(Task task);

/// What a task predicts for.
Level level_of(Task task);

}  // namespace graphfit
