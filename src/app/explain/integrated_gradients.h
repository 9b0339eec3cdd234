#pragma once

// Integrated gradients (Sundararajan et al. 2017), over features and edges at once. Along a straight path, features go
// from a baseline to their values, and what each edge carries goes from nothing to all of it. An input's attribution is
// its change times its mean gradient on that path, so all of them add up to the change in the output.

#include <functional>

#include "app/explain/surroundings.h"
#include "graphfit/nn/model.h"

namespace graphfit {

struct Integration {
  /// float32 [width] The numeric features at the start of the path. Categories start blank, and encodings at 0.
  Tensor node_baseline;
  Tensor graph_baseline;
  /// From the outputs [width] to the number that is explained.
  std::function<Tensor(const Tensor& outputs)> score;
  /// The steps double until the attributions add up within half a percent.
  int64_t least_steps = 32;
  int64_t most_steps = 2048;
};

/// All float64, with a row for each of the surroundings' nodes or edges.
struct Attributions {
  double value = 0;
  double baseline = 0;
  Tensor numeric{};      ///< [nodes, width]
  Tensor categorical{};  ///< [nodes, columns]
  Tensor encoded{};      ///< [nodes, encoders]
  Tensor edges{};        ///< [edges]
  Tensor of_graph{};     ///< [width], for the graph's own numeric features
};

/// One output of a model on the CPU: that of a node, or without one, of the graph.
class ExplainedOutput {
 public:
  ExplainedOutput(Model& model, const Graph& graph, std::optional<int64_t> node);

  const Surroundings& surroundings() const { return around_; }
  /// [width]
  Tensor outputs();
  Attributions attribute(const Integration& integration);

 private:
  /// Where on the path the inputs are.
  struct Point {
    Tensor nodes;
    Tensor edge_shares;
    Tensor of_graph;
  };

  State read_inputs(const Graph& graph, size_t stages);
  Tensor outputs_at(const Point& point);
  State hop(Stage& stage, int64_t number, const State& state, const Tensor& shares);
  Graph with_node_features(const Tensor& numeric, const Tensor& codes) const;
  void attribute_features(Attributions& found, const Tensor& gradient, const Tensor& baseline);

  Model& model_;
  Context context_;
  Surroundings around_;
  int64_t row_;  // of the output
  Graph plain_;
  std::vector<Graph> blocks_;
  std::vector<Graph> rows_;
  size_t readers_ = 1;       // the leading stages that read features, and
  size_t first_stages_ = 1;  // those with the encoders
  State inputs_;
  Point end_;
};

}  // namespace graphfit
