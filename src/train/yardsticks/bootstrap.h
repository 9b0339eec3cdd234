#pragma once

#include "graphfit/train/trainer.h"
#include "train/yardsticks/kept_rows.h"

namespace graphfit {

/// One metric of a model and of its baseline.
struct Comparison {
  Recipe<Metric> metric;
  Cut cut;

  std::shared_ptr<Metric> for_model() const;
  /// Precision, recall and F1 are measured against always saying yes.
  std::shared_ptr<Metric> for_baseline() const;
};

/// How the scores of the model and of the baseline would move on other samples like this one, as differences from their
/// own. Rows for which `cluster_of(number)` is the same are drawn together.
struct Resampled {
  std::vector<double> model;
  std::vector<double> baseline;
};
std::vector<Resampled> bootstrap(const KeptRows& kept, const std::vector<Comparison>& comparisons,
                                 const std::function<int64_t(int64_t number)>& cluster_of, RandomKey key);

}  // namespace graphfit
