#pragma once

#include "graphfit/train/trainer.h"
#include "train/yardsticks/kept_rows.h"

namespace graphfit {

/// One metric of a model and of its baseline.
struct Comparison {
  Recipe<Metric> metric;
  Cut cut;

  std::shared_ptr<Metric> for_model() const;
  /// Precision, recall and F1 are, and are measured against always saying yes.
  bool is_about_yes() const { return std::dynamic_pointer_cast<PositiveClassMetric>(metric.make()) != nullptr; }
  std::shared_ptr<Metric> for_baseline() const;
};

/// Rows that are not independent of each other, and so are drawn together.
struct Clusters {
  std::function<int64_t(int64_t number)> of_row;
  int64_t count;  ///< also of the rows that were not kept
};

/// How the scores of the model and of the baseline would move on other samples like this one, as differences from their
/// own.
struct Resampled {
  std::vector<double> model;
  std::vector<double> baseline;
};
std::vector<Resampled> bootstrap(const KeptRows& kept, const std::vector<Comparison>& comparisons,
                                 const Clusters& clusters, RandomKey key);

}  // namespace graphfit
