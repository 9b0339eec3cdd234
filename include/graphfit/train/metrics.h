#pragma once

#include <cmath>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "graphfit/core/recipe.h"
#include "graphfit/data/task.h"

namespace graphfit {

/// How outputs become a yes or a no, where there are two classes or there is one output.
struct Cut {
  int64_t positive = 1;  ///< of two classes
  double margin = 0;     ///< a yes needs the positive class's output to exceed the other's, or a lone output 0, by more
};

/// A score over a whole split. Each evaluation makes a new one and shows it every pack.
/// The built-in ones pass over targets that are missing, and are NaN where they are not defined.
class Metric {
 public:
  using Kind = Metric;
  using Setup = NoSetup;
  static constexpr std::string_view kind_name = "metric";

  virtual ~Metric() = default;

  /// Comes before the first `update`.
  virtual void set_cut(const Cut& /*cut*/) {}
  /// Both are on the CPU, and shaped as `TargetKind` says.
  virtual void update(const Tensor& outputs, const Tensor& targets) = 0;
  virtual double value() const = 0;
  virtual bool higher_is_better() const { return true; }
  virtual bool suits(TargetKind /*kind*/) const { return true; }
  /// Follows the type in the score's name, so that one type can be asked for with several options.
  virtual std::string suffix() const { return ""; }
};

/// Such as "accuracy" or "hits_at_50".
inline std::string score_name(const Recipe<Metric>& metric) { return metric.name() + metric.make()->suffix(); }

namespace detail {
struct WeightedMean {
  double sum = 0;
  double weight = 0;
};
}  // namespace detail

/// The base of scores of decisions: the class with the largest output, or yes for each output above 0.
class DecisionMetric : public Metric {
 public:
  void set_cut(const Cut& cut) override { cut_ = cut; }
  void update(const Tensor& outputs, const Tensor& targets) override;
  bool suits(TargetKind kind) const override { return is_decision(kind); }

 protected:
  /// For one class or label.
  struct Counts {
    int64_t actual = 0;
    int64_t predicted = 0;
    int64_t both = 0;
  };
  const std::vector<Counts>& columns() const { return columns_; }
  double share_correct() const { return static_cast<double>(correct_) / static_cast<double>(decisions_); }

  /// The mean of `score` over the columns for which it is a number.
  double mean_over_columns(double (*score)(const Counts&)) const;
  /// The same, but of two classes only the positive one's.
  double of_positives(double (*score)(const Counts&)) const;

 private:
  Cut cut_;
  bool has_two_classes_ = false;
  std::vector<Counts> columns_;
  int64_t decisions_ = 0;
  int64_t correct_ = 0;
};

/// In a multi-label task, each label of each row is one decision.
class Accuracy : public DecisionMetric {
 public:
  double value() const override { return share_correct(); }
};

/// The mean F1 of the classes or labels that occur among the targets or the predictions.
class MacroF1 : public DecisionMetric {
 public:
  double value() const override;
};

/// The mean recall of the classes or labels that occur among the targets.
class MacroRecall : public DecisionMetric {
 public:
  double value() const override;
};

/// The base of scores of the positive class, where there are two. Otherwise they are means over the classes or labels.
class PositiveClassMetric : public DecisionMetric {};

/// The share of those called positive that are. It is 0 if there are positives and none is called.
class PrecisionScore : public PositiveClassMetric {
 public:
  double value() const override;
};

/// The share of the positives that are called so. With `k`, for tasks that rank: the share of a source's held-out links
/// that are among its first k, as a mean over the sources.
class RecallScore : public PositiveClassMetric {
 public:
  struct Options {
    std::optional<int64_t> k{};
    void describe(Fields& f) { f("k", k, at_least(1)); }
  };

  RecallScore() = default;
  explicit RecallScore(const Options& options) : k_(options.k) {}
  void update(const Tensor& outputs, const Tensor& targets) override;
  double value() const override;
  bool suits(TargetKind kind) const override { return k_ ? kind == TargetKind::ranks : is_decision(kind); }
  std::string suffix() const override { return k_ ? "_at_" + std::to_string(*k_) : ""; }

 private:
  std::optional<int64_t> k_;
  detail::WeightedMean at_k_;
};

/// The harmonic mean of those two.
class F1Score : public PositiveClassMetric {
 public:
  double value() const override;
};

/// The base of scores of an order. They are means over the labels that have both a positive and a negative. Two classes
/// count as the one label "is the positive class", and more as one label each, ranked by probability.
class RankingMetric : public Metric {
 public:
  void set_cut(const Cut& cut) override { positive_ = cut.positive; }
  void update(const Tensor& outputs, const Tensor& targets) final;
  double value() const final;
  bool suits(TargetKind kind) const final { return is_decision(kind) || (kind == TargetKind::ranks && of_rank(1)); }

 protected:
  /// Outputs in falling order.
  using Ranked = std::vector<double>;

 private:
  virtual double of_label(const Ranked& positives, const Ranked& negatives) const = 0;
  /// For one that is a mean over the links of a task that ranks.
  virtual std::optional<double> of_rank(double /*rank*/) const { return std::nullopt; }

  int64_t positive_ = 1;
  std::vector<Ranked> positives_;  // by label, and not yet sorted
  std::vector<Ranked> negatives_;
  detail::WeightedMean of_ranks_;
};

/// The chance that a positive ranks above a negative; a tie counts half.
class RocAuc : public RankingMetric {
  double of_label(const Ranked& positives, const Ranked& negatives) const override;
};

/// The mean over the positives of the precision at their output, with no interpolation.
class AveragePrecision : public RankingMetric {
  double of_label(const Ranked& positives, const Ranked& negatives) const override;
};

/// The share of positives that rank strictly above the k-th highest of all the negatives. In a task that
/// ranks, this and `Mrr` take each link's own rank among the candidates.
class Hits : public RankingMetric {
 public:
  struct Options {
    int64_t k = 50;
    void describe(Fields& f) { f("k", k, at_least(1)); }
  };

  explicit Hits(const Options& options) : k_(options.k) {}
  std::string suffix() const override { return "_at_" + std::to_string(k_); }

 private:
  double of_label(const Ranked& positives, const Ranked& negatives) const override;
  std::optional<double> of_rank(double rank) const override { return rank <= static_cast<double>(k_) ? 1 : 0; }
  int64_t k_;
};

/// The mean of 1 / a positive's rank among all the negatives; a tie counts half.
class Mrr : public RankingMetric {
  double of_label(const Ranked& positives, const Ranked& negatives) const override;
  std::optional<double> of_rank(double rank) const override { return 1 / rank; }
};

/// For tasks that rank: the sum of 1 / log2(1 + rank) over a source's held-out links among its first k, over the most
/// that this could be, as a mean over the sources.
class Ndcg : public Metric {
 public:
  struct Options {
    int64_t k = 20;
    void describe(Fields& f) { f("k", k, at_least(1)); }
  };

  explicit Ndcg(const Options& options) : k_(options.k) {}
  void update(const Tensor& outputs, const Tensor& targets) override;
  double value() const override { return mean_.sum / mean_.weight; }
  bool suits(TargetKind kind) const override { return kind == TargetKind::ranks; }
  std::string suffix() const override { return "_at_" + std::to_string(k_); }

 private:
  int64_t k_;
  detail::WeightedMean mean_;
};

/// (mean |output - target|^power)^(1 / power) for each target column, and then the mean of those.
class ErrorMetric : public Metric {
 public:
  void update(const Tensor& outputs, const Tensor& targets) final;
  double value() const final;
  bool higher_is_better() const final { return false; }
  bool suits(TargetKind kind) const final { return kind == TargetKind::values; }

 protected:
  explicit ErrorMetric(double power) : power_(power) {}

 private:
  double power_;
  std::vector<double> sums_;
  std::vector<double> counts_;
};

class Rmse : public ErrorMetric {
 public:
  Rmse() : ErrorMetric(2) {}
};

class Mae : public ErrorMetric {
 public:
  Mae() : ErrorMetric(1) {}
};

/// The base of scores of a decoder under teacher forcing. The end of each sequence counts as a token, and a token
/// outside the vocabulary is never right.
class SequenceMetric : public Metric {
 public:
  void update(const Tensor& outputs, const Tensor& targets) final;
  bool suits(TargetKind kind) const final { return kind == TargetKind::sequence; }

 protected:
  struct Totals {
    double loss = 0;
    double tokens = 0;
    double right_tokens = 0;
    double sequences = 0;
    double right_sequences = 0;
  };
  const Totals& totals() const { return totals_; }

 private:
  Totals totals_;
};

class Perplexity : public SequenceMetric {
 public:
  double value() const override { return std::exp(totals().loss / totals().tokens); }
  bool higher_is_better() const override { return false; }
};

class TokenAccuracy : public SequenceMetric {
 public:
  double value() const override { return totals().right_tokens / totals().tokens; }
};

/// The share of sequences with every token right. Greedy decoding writes those exactly.
class ExactMatch : public SequenceMetric {
 public:
  double value() const override { return totals().right_sequences / totals().sequences; }
};

}  // namespace graphfit
