#pragma once

#include <span>
#include <string_view>
#include <vector>

#include "graphfit/core/recipe.h"
#include "graphfit/graph/edit.h"
#include "graphfit/graph/features.h"

namespace graphfit {

namespace attribute {
/// bool [rows], on each level while transforms run: whether the row belongs to the training split.
inline constexpr const char* training = "training";
}  // namespace attribute

/// A change to the whole dataset, made once before training and again on the data that a run evaluates.
///
/// It sees the attributes of features.h, and others through which labels follow their rows. So it may remove and
/// reorder nodes and edges if it keeps every attribute, as the functions of edit.h do. The graphs must all stay.
class Transform {
 public:
  using Kind = Transform;
  using Setup = NoSetup;
  static constexpr std::string_view kind_name = "transform";

  /// What `fit` returned. It is saved with the run.
  using Fitted = std::span<const double>;

  virtual ~Transform() = default;
  /// Whatever must be learnt from the training split; see `attribute::training`.
  virtual std::vector<double> fit(const Graph& /*graph*/) const { return {}; }
  virtual Graph apply(const Graph& graph, Fitted fitted) const = 0;
};

/// A transform that is one function of the graph.
template <Graph (*Function)(const Graph&)>
class PlainTransform : public Transform {
 public:
  Graph apply(const Graph& graph, Fitted /*fitted*/) const override { return Function(graph); }
};

/// Scales each node's numeric features so that their absolute values sum to 1. A row of zeros stays as it is.
Graph normalize_rows(const Graph& graph);

/// The baseline that shows how much a model owes to structure.
Graph without_edges(const Graph& graph);

/// Gives a loop to each node that has none.
Graph with_loops(const Graph& graph);

// The next three take edges as undirected, and pass over loops and duplicates.

/// Keeps only the largest connected component of each graph; of equal ones, the first.
Graph largest_component(const Graph& graph);

/// Adds the node feature log(1 + k), for the largest k such that the node is in the k-core.
Graph with_core_numbers(const Graph& graph);

/// Renumbers each graph's nodes so that neighbours lie close together in memory.
Graph reverse_cuthill_mckee(const Graph& graph);

enum class Scaling {
  standard,  ///< to mean 0 and deviation 1
  min_max,   ///< to the range 0 to 1
};
inline std::vector<std::string> enum_names(Scaling /*scaling*/) { return {"standard", "min_max"}; }

/// Shifts and scales each numeric feature of nodes, edges and graphs by its values in the training split.
class ScaleFeatures : public Transform {
 public:
  struct Options {
    Scaling method = Scaling::standard;
    void describe(Fields& f) { f("method", method); }
  };

  explicit ScaleFeatures(const Options& options) : method_(options.method) {}
  std::vector<double> fit(const Graph& graph) const override;
  Graph apply(const Graph& graph, Fitted fitted) const override;

 private:
  Scaling method_;
};

/// Adds each node's in-degree as a feature: log(1 + degree), or one-hot.
class DegreeFeatures : public Transform {
 public:
  struct Options {
    std::optional<int64_t> one_hot{};  ///< the largest degree with a column of its own; larger ones share it
    void describe(Fields& f) { f("one_hot", one_hot, between(1, 4096)); }
  };

  explicit DegreeFeatures(const Options& options) : one_hot_(options.one_hot) {}
  Graph apply(const Graph& graph, Fitted fitted) const override;

 private:
  std::optional<int64_t> one_hot_;
};

/// Adds the chances that a random walk along the edges is back at its start after 1, 2, ... `steps` steps
/// (Dwivedi et al. 2022). Its time grows with the edges that such a walk can reach, for each node.
class RandomWalkFeatures : public Transform {
 public:
  struct Options {
    int64_t steps = 16;
    void describe(Fields& f) { f("steps", steps, between(1, 1024)); }
  };

  explicit RandomWalkFeatures(const Options& options) : steps_(options.steps) {}
  Graph apply(const Graph& graph, Fitted fitted) const override;

 private:
  int64_t steps_;
};

}  // namespace graphfit
