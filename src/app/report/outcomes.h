#pragma once

#include <map>

#include "app/report/charts.h"
#include "graphfit/train/trainer.h"

namespace graphfit {

/// How the best weights did on each held-out example, in bounded memory.
class Outcomes {
 public:
  void add(TargetKind kind, const Cut& cut, const Tensor& outputs, const Tensor& targets);
  /// A confusion matrix or residuals; empty if nothing was added.
  std::string draw(const Schema& schema) const;

 private:
  void add_residual(double predicted, double actual);

  Confusion confusion_;
  std::vector<std::pair<double, double>> residuals_;  // an even sample, by prediction
  int64_t seen_ = 0;
  RandomStream random_{RandomKey(0)};
};

/// Bars for the values, each with a count.
std::string draw_histogram(std::string title, std::string x_label, const std::map<double, int64_t>& counts);

}  // namespace graphfit
