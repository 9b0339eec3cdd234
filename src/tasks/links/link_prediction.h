#pragma once

#include "tasks/classification/classification.h"

namespace graphfit {

/// Whether two nodes are linked. An example is a link of one graph, or a graph of a collection, and the model sees only
/// those of training.
class LinkPrediction : public MultiLabel {
 public:
  Level level() const override { return Level::edge; }
  TargetKind kind() const override { return TargetKind::links; }
  bool holds_out_edges() const override { return true; }
  int64_t outputs(const Schema& /*schema*/) const override { return 1; }

  void complete(Config& config) const override;
  PreparedData prepare(const Dataset& dataset, const DataOptions& options, Schema schema, bool fits,
                       uint64_t seed) const override;
  Unlabelled prepare_unlabelled(const Dataset& dataset, const DataOptions& options, Schema schema,
                                const UnlabelledOptions& wanted) const override;
  void check_job(const Config& config, const PreparedData& data, const std::string& dataset) const override;
  void write_predictions(Predictions& predictions, const Schema& schema) const override;
};

}  // namespace graphfit
