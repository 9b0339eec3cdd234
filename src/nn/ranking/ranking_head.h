#pragma once

#include "nn/ranking/id_input.h"
#include "nn/ranking/scores.h"
#include "ops/ranking.h"

namespace graphfit {

/// Scores the examples that ranked.h describes, into `State::edge`.
///
/// In training a row has the scores of the truth and of each negative; with no negatives, that of the truth and then
/// the logarithm of the sum of exp over all candidates. With a penalty, that comes last. In evaluation the columns are
/// those of `TargetKind::ranks`.
class RankingHead final : public Stage {
 public:
  RankingHead(const ModelOptions& options, const RankingShape& shape, int64_t width, std::shared_ptr<IdInput> input);

  /// From now on a row has the scores of its k best candidates, and then their nodes as `node_base` * high + low: first
  /// each high, and then each low. Float32 holds those exactly.
  void give_best(int64_t k) { best_ = k; }
  static constexpr int64_t node_base = 1 << 16;

  State forward(const Graph& graph, const State& state, Context& context) override;
  Reach reach() const override { return Reach::whole_graph; }

 private:
  class Ranker;

  Tensor score_in_training(const Graph& graph, const Tensor& nodes, const Context& context) const;

  std::shared_ptr<ScoreFunction> score_;
  std::shared_ptr<IdInput> input_;  // which the model owns
  double penalty_;
  int64_t best_ = 0;
};

}  // namespace graphfit
