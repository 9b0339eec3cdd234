#pragma once

#include "data/preparation/baseline.h"
#include "train/yardsticks/bootstrap.h"

namespace graphfit {

/// What one head gave on the validation or the test split, and what its baseline would have.
class HeldOut {
 public:
  HeldOut(Part part, TargetKind kind, std::optional<Baseline> baseline, std::vector<Comparison> comparisons);

  void add(const ScoredRows& rows);

  const std::optional<Baseline>& baseline() const { return baseline_; }
  const std::vector<Comparison>& comparisons() const { return comparisons_; }
  /// Over all rows, and not only those that are kept. NaN without a baseline or without rows.
  double baseline_score(size_t comparison) const;
  const KeptRows& kept() const { return kept_; }
  /// The twenty with the largest loss or error, the worst first.
  std::vector<KeptRows::Row> worst() const;

 private:
  void add_some(const ScoredRows& rows, int64_t first, int64_t end);
  void rank_among_worst(const KeptRows::Row& row, const ScoredRows& like);

  Part part_;
  TargetKind kind_;
  std::optional<Baseline> baseline_;
  std::vector<Comparison> comparisons_;
  std::vector<std::shared_ptr<Metric>> of_baseline_;
  KeptRows kept_;
  std::map<std::pair<double, int64_t>, KeptRows> worst_;  // by error and number, a row each
};

}  // namespace graphfit
