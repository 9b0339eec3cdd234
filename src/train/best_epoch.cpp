#include "train/best_epoch.h"

#include "core/fail.h"
#include "io/scratch.h"
#include "train/evaluation.h"

namespace graphfit {

BestEpoch::BestEpoch(const Config& config, bool has_validation, const Model& model) : patience_(config.train.patience) {
  const std::vector<NamedMetric> metrics = metrics_of(config);
  // No one head speaks for the others.
  const std::string first_score = metrics.empty() || !config.heads.empty() ? "val_loss" : "val_" + metrics.front().name;
  const bool needs_scores = patience_ || config.train.schedule.make()->needs_scores();
  monitor_ = config.train.monitor.value_or(has_validation || needs_scores ? first_score : "");
  if (!has_validation && monitor_.starts_with("val_")) {
    fail(
        "train.{} needs a validation split, but that part has no labelled example. Give data.split a val part, or set "
        "train.monitor to train_loss.",
        config.train.monitor ? "monitor"
        : patience_          ? "patience"
                             : "schedule");
  }
  for (const NamedMetric& named : metrics) {
    if (monitor_ == "val_" + named.name && named.metric.make()->higher_is_better()) sign_ = 1;
  }
  for (const auto& [name, tensor] : weights_of(model)) weights_[name] = empty_beside(tensor);
}

std::optional<double> BestEpoch::merit(const EpochReport& report) const {
  if (monitor_.empty()) return static_cast<double>(report.epoch);
  const bool of_training = monitor_ == "train_loss";
  if (!of_training && report.val.empty()) return std::nullopt;
  const double score =
      of_training ? report.train_loss : report.val.of(monitor_.substr(std::string_view("val_").size()));
  if (std::isnan(score))
    warn(monitor_ +
         " is not defined in some epochs. They count as the worst, and of those the latest is kept. A ranking needs "
         "both classes in the split; train.monitor=val_loss does not.");
  return std::isnan(score) ? -std::numeric_limits<double>::infinity() : sign_ * score;
}

bool BestEpoch::offer(const EpochReport& report, const Model& model) {
  if (!merit(report)) return false;
  if (best_.epoch > 0 && merit(best_) > -HUGE_VAL) {
    const bool wins_a_tie =
        merit(report) == merit(best_) && monitor_.starts_with("val_") && report.val.of("loss") < best_.val.of("loss");
    if (merit(report) <= merit(best_) && !wins_a_tie) return false;
  }
  best_ = report;
  for (const auto& [name, tensor] : downloaded(weights_of(model))) write_out(weights_.at(name).copy_(tensor));
  return true;
}

std::optional<int64_t> BestEpoch::epochs_since(const EpochReport& report) const {
  return merit(report) ? std::optional(report.epoch - best_.epoch) : std::nullopt;
}

}  // namespace graphfit
