#pragma once

#include <vector>

#include "nn/stage_precision.h"

namespace graphfit::detail {

/// What an executor can save where it knows which built-in stages a model has. Between two stages that it
/// joins, the state is not the usual one, so `Model::run` takes none of them.
class StageShortcuts {
 public:
  explicit StageShortcuts(const Model& model);

  /// `Model::run`, but
  /// - sampled features stay in the whole graph, where a first layer of SAGE sums them; their copy would be the pack's
  ///   largest tensor;
  /// - a layer of SAGE applies the ReLU and dropout that follow it, while its rows are in the cache;
  /// - under bfloat16, rows stay so between the stages that take them.
  State run(size_t stage, const Graph& graph, const State& state, Context& context) const;

  /// Whether the stage reads other rows only through ops that understand a `SourceTable`.
  bool takes_source_table(size_t stage) const { return takes_source_table_[stage]; }

 private:
  bool joins_next(size_t stage, const Graph& graph) const;
  /// Undefined unless the input stage leaves them in place.
  Tensor sampled_features(const Graph& graph, const Context& context) const;
  State run_sage(size_t stage, const Graph& graph, const State& state, Context& context) const;

  const Model& model_;
  StagePrecision precision_{model_};
  std::vector<bool> is_summing_sage_;
  std::vector<bool> takes_source_table_;
};

}  // namespace graphfit::detail
