#pragma once

#include <optional>
#include <string>

#include "graphfit/train/trainer.h"

namespace graphfit {

/// Follows the monitored score, keeps a copy of the best epoch's weights, and says when patience has run out.
class BestEpoch {
 public:
  BestEpoch(const Config& config, bool has_validation, const Model& model);

  /// Returns whether this epoch is the best so far. Of equal scores, that with the lower validation loss is.
  bool offer(const EpochReport& report, const Model& model);
  /// Nothing if this epoch was not scored.
  std::optional<int64_t> epochs_since(const EpochReport& report) const;
  bool is_out_of_patience(int64_t since_best) const { return patience_ && since_best >= *patience_; }

  const EpochReport& report() const { return best_; }
  void set_report(EpochReport report) { best_ = std::move(report); }
  const TensorMap& weights() const { return weights_; }

 private:
  /// Higher is better; nothing if the epoch was not scored.
  std::optional<double> merit(const EpochReport& report) const;

  std::string monitor_;  // empty: the latest epoch is the best
  double sign_ = -1;
  std::optional<int64_t> patience_;
  EpochReport best_;
  TensorMap weights_;  // on the CPU, allocated once
};

}  // namespace graphfit
