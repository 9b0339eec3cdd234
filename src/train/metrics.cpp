// Each works on the elements where they lie, so that scoring takes nothing from the budget.

#include "graphfit/train/metrics.h"

#include <ATen/Dispatch.h>

#include <cmath>
#include <numeric>

#include "core/fail.h"
#include "core/tensors.h"

namespace graphfit {
namespace {

/// Calls `visit(outputs, targets)` with each row as doubles. A class is a row of one.
template <class Visit>
void for_each_scored_row(const Tensor& outputs, const Tensor& targets, const Visit& visit) {
  if (outputs.dim() != 2 || targets.sizes() != outputs.sizes().slice(0, targets.is_floating_point() ? 2 : 1)) {
    fail("a metric got the outputs [{}] for the targets [{}].", fmt::join(outputs.sizes(), ", "),
         fmt::join(targets.sizes(), ", "));
  }
  const auto read_row = [](const Tensor& table, int64_t row, std::vector<double>& values) {
    AT_DISPATCH_ALL_TYPES(table.scalar_type(), "metric", [&] {
      std::copy_n(table.const_data_ptr<scalar_t>() + row * std::ssize(values), values.size(), values.begin());
    });
  };
  const Tensor dense_outputs = outputs.contiguous();
  const Tensor dense_targets = targets.contiguous();
  std::vector<double> output(outputs.size(1));
  std::vector<double> target(targets.is_floating_point() ? output.size() : 1);
  for (int64_t row = 0; row < outputs.size(0); ++row) {
    read_row(dense_outputs, row, output);
    read_row(dense_targets, row, target);
    visit(output, target);
  }
}

/// Calls `visit` with the three outputs of `TargetKind::ranks`.
template <class Visit>
void for_each_ranked_link(const Tensor& outputs, const Visit& visit) {
  if (outputs.dim() != 2 || outputs.size(1) != 3)
    fail("a metric of ranks got the outputs [{}].", fmt::join(outputs.sizes(), ", "));
  for_each_scored_row(outputs, outputs, [&](const std::vector<double>& own, const std::vector<double>& /*same*/) {
    visit(own[0], own[1], own[2]);
  });
}

/// NaN if all are.
double mean_of_numbers(const std::vector<double>& values) {
  double sum = 0;
  double count = 0;
  for (const double value : values) {
    sum += std::isnan(value) ? 0 : value;
    count += std::isnan(value) ? 0 : 1;
  }
  return count > 0 ? sum / count : NAN;
}

/// How many of `falling` are above `output`, and how many are at least that.
std::pair<double, double> count_above(const std::vector<double>& falling, double output) {
  const auto equal = std::ranges::equal_range(falling, output, std::greater{});
  return {equal.begin() - falling.begin(), equal.end() - falling.begin()};
}

template <class Score>
double mean_over(const std::vector<double>& outputs, const Score& score) {
  double sum = 0;
  for (const double output : outputs) sum += score(output);
  return sum / static_cast<double>(outputs.size());
}

constexpr auto f1_of = [](const auto& counts) {
  return 2 * static_cast<double>(counts.both) / static_cast<double>(counts.actual + counts.predicted);
};
constexpr auto recall_of = [](const auto& counts) {
  return static_cast<double>(counts.both) / static_cast<double>(counts.actual);
};
constexpr auto precision_of = [](const auto& counts) {
  return static_cast<double>(counts.both) /
         static_cast<double>(counts.predicted > 0 ? counts.predicted : counts.actual);
};

/// Logits to log-probabilities.
void normalize_logits(std::vector<double>& logits) {
  const double largest = std::ranges::max(logits);
  double total = 0;
  for (const double logit : logits) total += std::exp(logit - largest);
  for (double& logit : logits) logit -= largest + std::log(total);
}

}  // namespace

void DecisionMetric::update(const Tensor& outputs, const Tensor& targets) {
  const bool has_classes = !targets.is_floating_point();
  columns_.resize(outputs.size(-1));
  has_two_classes_ = has_classes && columns_.size() == 2;
  for_each_scored_row(outputs, targets, [&](std::vector<double>& output, const std::vector<double>& target) {
    if (has_two_classes_ || output.size() == 1) output[has_two_classes_ ? cut_.positive : 0] -= cut_.margin;
    const auto largest = static_cast<size_t>(std::ranges::max_element(output) - output.begin());
    for (size_t i = 0; i < output.size(); ++i) {
      if (!has_classes && std::isnan(target[i])) continue;
      const bool is_actual = has_classes ? static_cast<size_t>(target[0]) == i : target[i] > 0;
      const bool is_predicted = has_classes ? largest == i : output[i] > 0;
      columns_[i].actual += is_actual ? 1 : 0;
      columns_[i].predicted += is_predicted ? 1 : 0;
      columns_[i].both += is_actual && is_predicted ? 1 : 0;
      if (has_classes && !is_actual) continue;
      ++decisions_;
      correct_ += is_actual == is_predicted ? 1 : 0;
    }
  });
}

double DecisionMetric::mean_over_columns(double (*score)(const Counts&)) const {
  std::vector<double> scores(columns_.size());
  std::ranges::transform(columns_, scores.begin(), score);
  return mean_of_numbers(scores);
}

double DecisionMetric::of_positives(double (*score)(const Counts&)) const {
  return has_two_classes_ ? score(columns_[cut_.positive]) : mean_over_columns(score);
}

double MacroF1::value() const { return mean_over_columns(f1_of); }
double MacroRecall::value() const { return mean_over_columns(recall_of); }
double PrecisionScore::value() const { return of_positives(precision_of); }
double RecallScore::value() const { return k_ ? at_k_.sum / at_k_.weight : of_positives(recall_of); }
double F1Score::value() const { return of_positives(f1_of); }

void RecallScore::update(const Tensor& outputs, const Tensor& targets) {
  if (!k_) return DecisionMetric::update(outputs, targets);
  for_each_ranked_link(outputs, [&, k = static_cast<double>(*k_)](double /*rank*/, double place, double answers) {
    at_k_.sum += place <= k ? 1 / answers : 0;
    at_k_.weight += 1 / answers;
  });
}

void Ndcg::update(const Tensor& outputs, const Tensor& /*targets*/) {
  for_each_ranked_link(outputs, [&](double /*rank*/, double place, double answers) {
    mean_.weight += 1 / answers;
    if (place > static_cast<double>(k_)) return;
    double most = 0;
    for (int64_t own = std::min<int64_t>(k_, std::llround(answers)); own > 0; --own) most += 1 / std::log2(1 + own);
    mean_.sum += 1 / std::log2(1 + place) / most;
  });
}

void RankingMetric::update(const Tensor& outputs, const Tensor& targets) {
  if (targets.dim() == 2 && !targets.is_floating_point()) {
    return for_each_ranked_link(outputs, [&](double rank, double /*place*/, double /*answers*/) {
      of_ranks_.sum += of_rank(rank).value_or(NAN);
      ++of_ranks_.weight;
    });
  }
  const bool has_classes = !targets.is_floating_point();
  positives_.resize(outputs.size(-1));
  negatives_.resize(outputs.size(-1));
  // An output that is NaN could not be sorted, so it ranks last.
  const auto add = [&](size_t label, double output, bool is_positive) {
    (is_positive ? positives_ : negatives_)[label].push_back(std::isnan(output) ? -HUGE_VAL : output);
  };
  for_each_scored_row(outputs, targets, [&](std::vector<double>& output, const std::vector<double>& target) {
    if (has_classes && output.size() == 2)
      return add(1, output[positive_] - output[1 - positive_], std::llround(target[0]) == positive_);
    if (has_classes) normalize_logits(output);
    for (size_t i = 0; i < output.size(); ++i) {
      if (has_classes || !std::isnan(target[i]))
        add(i, output[i], has_classes ? static_cast<size_t>(target[0]) == i : target[i] > 0);
    }
  });
}

double RankingMetric::value() const {
  if (of_ranks_.weight > 0) return of_ranks_.sum / of_ranks_.weight;
  const auto falling = [](Ranked outputs) {
    std::ranges::sort(outputs, std::greater{});
    return outputs;
  };
  std::vector<double> scores;
  for (size_t i = 0; i < positives_.size(); ++i) {
    if (!positives_[i].empty() && !negatives_[i].empty())
      scores.push_back(of_label(falling(positives_[i]), falling(negatives_[i])));
  }
  return mean_of_numbers(scores);
}

double RocAuc::of_label(const Ranked& positives, const Ranked& negatives) const {
  return mean_over(positives, [&](double output) {
    const auto [above, at_least] = count_above(negatives, output);
    return 1 - (above + at_least) / 2 / static_cast<double>(negatives.size());
  });
}

double AveragePrecision::of_label(const Ranked& positives, const Ranked& negatives) const {
  return mean_over(positives, [&](double output) {
    const double found = count_above(positives, output).second;
    return found / (found + count_above(negatives, output).second);
  });
}

double Hits::of_label(const Ranked& positives, const Ranked& negatives) const {
  if (std::ssize(negatives) < k_) {
    warn(fmt::format("hits_at_{} is 1 on a split with only {} negatives. Lower k, or raise data.negatives.", k_,
                     negatives.size()));
    return 1;
  }
  return count_above(positives, negatives[k_ - 1]).first / static_cast<double>(positives.size());
}

double Mrr::of_label(const Ranked& positives, const Ranked& negatives) const {
  return mean_over(positives, [&](double output) {
    const auto [above, at_least] = count_above(negatives, output);
    return 1 / (1 + (above + at_least) / 2);
  });
}

void ErrorMetric::update(const Tensor& outputs, const Tensor& targets) {
  if (!targets.is_floating_point()) fail("an error metric needs numbers as its targets, but got classes.");
  sums_.resize(outputs.size(-1));
  counts_.resize(outputs.size(-1));
  for_each_scored_row(outputs, targets, [&](const std::vector<double>& output, const std::vector<double>& target) {
    for (size_t i = 0; i < output.size(); ++i) {
      if (std::isnan(target[i])) continue;
      sums_[i] += std::pow(std::abs(output[i] - target[i]), power_);
      ++counts_[i];
    }
  });
}

double ErrorMetric::value() const {
  std::vector<double> errors;
  for (size_t i = 0; i < sums_.size(); ++i) {
    if (counts_[i] > 0) errors.push_back(std::pow(sums_[i] / counts_[i], 1 / power_));
  }
  return mean_over(errors, std::identity{});
}

void SequenceMetric::update(const Tensor& outputs, const Tensor& targets) {
  const std::vector<double> sums = to_vector<double>(outputs);
  const std::vector<int64_t> spans = to_vector<int64_t>(targets);
  for (size_t i = 0; i < spans.size(); i += 2) {
    const auto tokens = static_cast<double>(spans[i + 1] + 1);
    totals_.loss += sums.at(i);
    totals_.tokens += tokens;
    totals_.right_tokens += sums.at(i + 1);
    totals_.sequences += 1;
    totals_.right_sequences += sums[i + 1] == tokens ? 1 : 0;
  }
}

}  // namespace graphfit
