#include "train/yardsticks/decision.h"

#include <cmath>

#include "core/fail.h"
#include "train/yardsticks/kept_rows.h"

namespace graphfit {
namespace {

using Odds = std::vector<std::pair<double, bool>>;

double sigmoid(double x) { return 1 / (1 + std::exp(-x)); }

/// Newton's method on standardised outputs, from a slope of 0, with Platt's softened targets. The slope stays above 0,
/// so that the order of the pairs is the model's.
Schema::Decision calibrated(const Odds& rows, double positives) {
  const auto count = static_cast<double>(rows.size());
  double mean = 0;
  double variance = 0;
  for (const auto& [odds, is_yes] : rows) mean += odds / count;
  for (const auto& [odds, is_yes] : rows) variance += (odds - mean) * (odds - mean) / count;
  const double spread = variance > 0 ? std::sqrt(variance) : 1;
  double slope = 0;
  double shift = std::log(positives / (count - positives));
  for (int step = 0; step < 50; ++step) {
    std::array<double, 2> gradient{};
    std::array<double, 3> hessian{1e-6, 0, 1e-6};
    for (const auto& [odds, is_yes] : rows) {
      const double x = (odds - mean) / spread;
      const double p = sigmoid(slope * x + shift);
      const double error = p - (is_yes ? (positives + 1) / (positives + 2) : 1 / (count - positives + 2));
      gradient = {gradient[0] + error * x, gradient[1] + error};
      hessian = {hessian[0] + p * (1 - p) * x * x, hessian[1] + p * (1 - p) * x, hessian[2] + p * (1 - p)};
    }
    const double determinant = hessian[0] * hessian[2] - hessian[1] * hessian[1];
    const double by_slope = (hessian[2] * gradient[0] - hessian[1] * gradient[1]) / determinant;
    const double by_shift = (hessian[0] * gradient[1] - hessian[1] * gradient[0]) / determinant;
    const double damping = std::max({1.0, std::abs(by_slope), std::abs(by_shift)});
    slope -= by_slope / damping;
    shift -= by_shift / damping;
  }
  slope = std::max(slope, 0.01);
  return {.slope = slope / spread, .shift = shift - slope * mean / spread};
}

}  // namespace

bool is_yes_or_no(const Schema& schema) {
  const TargetKind kind = schema.task->kind();
  return schema.positive_class() ||
         ((kind == TargetKind::labels || kind == TargetKind::links) && schema.outputs() == 1);
}

std::pair<double, bool> odds_and_truth(const Schema& schema, std::span<const double> outputs,
                                       std::span<const double> target) {
  if (outputs.size() == 1) return {outputs[0], target[0] > 0};
  const int64_t positive = schema.positive_class().value();
  return {outputs[positive] - outputs[1 - positive], std::llround(target[0]) == positive};
}

double probability_of(const Schema& schema, double log_odds) {
  const Schema::Decision decision = schema.decision.value_or(Schema::Decision());
  return sigmoid(decision.slope * log_odds + decision.shift);
}

std::optional<Schema::Decision> fit_decision(const Schema& schema, const KeptRows& validation) {
  Odds rows;
  for (int64_t i = 0; i < validation.size(); ++i) {
    rows.push_back(odds_and_truth(schema, validation[i].outputs, validation[i].target));
    if (!std::isfinite(rows.back().first)) return std::nullopt;
  }
  std::ranges::sort(rows, std::greater{});
  const auto positives = static_cast<double>(std::ranges::count(rows, true, &Odds::value_type::second));
  if (positives == 0 || positives == static_cast<double>(rows.size())) return std::nullopt;

  const bool are_links = schema.task->kind() == TargetKind::links;
  Schema::Decision decision = are_links ? calibrated(rows, positives) : Schema::Decision();
  double found = 0;
  double best = -HUGE_VAL;
  for (size_t i = 0; i < rows.size(); ++i) {
    found += rows[i].second ? 1 : 0;
    const double next = i + 1 < rows.size() ? rows[i + 1].first : rows[i].first - 1;
    const auto called = static_cast<double>(i + 1);
    const double merit = are_links ? -std::abs(called - positives) : 2 * found / (called + positives);
    if (next == rows[i].first || merit <= best) continue;
    best = merit;
    // Beyond this, probabilities in float32 are all 0 or all 1.
    decision.threshold = sigmoid(std::clamp(decision.slope * (rows[i].first + next) / 2 + decision.shift, -80.0, 14.0));
  }
  return decision;
}

bool decides_by_validation(const Schema& schema, const Threshold& threshold) {
  return is_yes_or_no(schema) && (threshold.from_validation || schema.task->kind() == TargetKind::links);
}

std::optional<double> threshold_in_use(const Schema& schema, const Threshold& threshold) {
  if (threshold.probability && is_yes_or_no(schema)) return threshold.probability;
  return schema.decision && decides_by_validation(schema, threshold) ? std::optional(schema.decision->threshold)
                                                                     : std::nullopt;
}

Cut cut_for(const Schema& schema, const Threshold& threshold) {
  const double least = threshold_in_use(schema, threshold).value_or(0.5);
  const Schema::Decision decision = schema.decision.value_or(Schema::Decision());
  return {schema.positive_class().value_or(1), (std::log(least / (1 - least)) - decision.shift) / decision.slope};
}

void check_threshold(const Threshold& threshold, const Schema& schema, bool is_trained) {
  if (!threshold.from_validation && !threshold.probability) return;
  std::vector<const Schema*> heads = heads_of(schema);
  std::erase_if(heads, [](const Schema* head) { return !is_yes_or_no(*head); });
  if (heads.empty())
    fail("threshold: is for two classes, one label or links, and this task has none of those. Remove the key.");
  if (is_trained && threshold.from_validation &&
      std::ranges::any_of(heads, [](const Schema* head) { return !head->decision; })) {
    warn(
        "this run has chosen no threshold, since it did not finish, or its validation split lacks a class. 0.5 stands "
        "in; threshold=0.2 sets another.");
  }
}

}  // namespace graphfit
