#pragma once

#include "data/encoding/targets.h"
#include "data/preparation/task_rules.h"
#include "graphfit/train/config.h"

namespace graphfit {

/// Numbers for each row.
class Regression : public LearningTask, public TaskRules {
 public:
  TargetKind kind() const override { return TargetKind::values; }
  Recipe<Loss> default_loss() const override { return recipe<MseLoss>("mse"); }
  std::vector<Recipe<Metric>> default_metrics() const override { return {recipe<Rmse>("rmse"), recipe<Mae>("mae")}; }

  std::vector<Schema::Feature> choose_targets(const Dataset& dataset, const DataOptions& options) const override {
    return number_targets(dataset, options, level(), "_regression");
  }

  /// With deviations in the schema, the model predicts in units of them.
  void fit_targets(Schema& schema, const Tensor& targets, const Tensor& is_training) const override {
    const std::vector<double> deviations = fit_means(schema, targets, is_training);
    auto deviation = deviations.begin();
    for (Schema::Feature& target : schema.targets) {
      for (; target.deviations.size() < target.means.size(); ++deviation)
        target.deviations.push_back(*deviation > 0 ? *deviation : 1);
    }
  }
};

}  // namespace graphfit
