#pragma once

#include <string_view>

#include "graphfit/core/recipe.h"
#include "graphfit/graph/graph.h"

namespace graphfit {

/// A change to the whole dataset, made once before training and again on the data that a run evaluates. It sees the
/// attributes of features.h, and must keep the nodes and the graphs.
class Transform {
 public:
  using Kind = Transform;
  using Setup = NoSetup;
  static constexpr std::string_view kind_name = "transform";

  virtual ~Transform() = default;
  virtual Graph apply(const Graph& graph) const = 0;
};

/// Scales each node's numeric features so that their absolute values sum to 1. A row of zeros stays as it is.
class NormalizeRows : public Transform {
 public:
  Graph apply(const Graph& graph) const override;
};

/// Removes every edge: the baseline that shows how much a model owes to structure.
class RemoveEdges : public Transform {
 public:
  Graph apply(const Graph& graph) const override;
};

/// Adds the reverse of each edge that has none, with the same attributes.
Graph make_undirected(const Graph& graph);

}  // namespace graphfit
