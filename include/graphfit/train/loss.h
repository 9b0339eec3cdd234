#pragma once

#include <string_view>
#include <vector>

#include "graphfit/data/schema.h"
#include "graphfit/exec/executor.h"

namespace graphfit {

namespace detail {

/// A loss's own numbers, which go to a GPU once.
class LossConstants {
 public:
  Tensor beside(const Tensor& outputs, const std::vector<double>& values) const;

 private:
  mutable Tensor on_gpu_;
};

}  // namespace detail

/// An `Objective` that a config can name. The built-in ones pass over targets that are missing.
///
/// A trainer makes one that also derives from `torch::nn::Module` the model's module "loss", so its parameters train
/// and are saved. In a loop of your own, register it with the model before you make the optimizer and the executor.
class Loss {
 public:
  using Kind = Loss;
  using Setup = Schema;
  static constexpr std::string_view kind_name = "loss";

  virtual ~Loss() = default;
  virtual LossSum operator()(const Tensor& outputs, const Pack& pack) const = 0;
  virtual bool suits(TargetKind /*kind*/) const { return true; }
  /// Further columns of its examples, which it gets from `Pack::column`.
  virtual std::vector<std::string> columns() const { return {}; }
  /// Whether an example's loss depends on the others. It is then given each step as one pack; see `over_whole_step`.
  virtual bool reads_whole_step() const { return false; }
};

/// -w[target] log softmax(outputs)[target]. A step's loss is the sum of that over the sum of its w.
class CrossEntropyLoss : public Loss {
 public:
  /// All 1; `balanced`, which gives each class of the training split the same total; or a number for each class, as a
  /// list or by name.
  struct ClassWeights {
    bool balanced = false;
    std::vector<double> in_order{};
    std::map<std::string, double> by_name{};  ///< a class that is not named has 1

    Setting bind(const Field& field);
  };

  struct Options {
    ClassWeights weights{};
    void describe(Fields& f) { f("weights", weights); }
  };

  CrossEntropyLoss() = default;
  CrossEntropyLoss(const Schema& schema, const Options& options);
  LossSum operator()(const Tensor& outputs, const Pack& pack) const override;
  bool suits(TargetKind kind) const override { return kind == TargetKind::classes; }

 private:
  friend class FocalLoss;

  std::vector<double> weights_;  // empty: all 1
  detail::LossConstants sent_weights_;
};

/// Cross-entropy times (1 - p)^gamma, where p is the chance given to the truth (Lin et al. 2017). Easy examples so
/// count for less. It takes classes, or yes and no for each output.
class FocalLoss : public Loss {
 public:
  struct Options {
    double gamma = 2;
    CrossEntropyLoss::ClassWeights weights{};  ///< for classes

    void describe(Fields& f) {
      f("gamma", gamma, at_least(0));
      f("weights", weights);
    }
  };

  FocalLoss(const Schema& schema, const Options& options);
  LossSum operator()(const Tensor& outputs, const Pack& pack) const override;
  bool suits(TargetKind kind) const override { return is_decision(kind); }

 private:
  double gamma_;
  CrossEntropyLoss plain_;
};

/// NT-Xent (Chen et al. 2020), for outputs in which each example's two views are neighbours: the cross-entropy of
/// finding a view's twin among all the other views of the step, by their cosines.
class ContrastiveLoss : public Loss {
 public:
  struct Options {
    double temperature = 0.2;
    void describe(Fields& f) { f("temperature", temperature, above(0)); }
  };

  explicit ContrastiveLoss(const Options& options) : temperature_(options.temperature) {}
  LossSum operator()(const Tensor& outputs, const Pack& pack) const override;
  bool suits(TargetKind kind) const override { return kind == TargetKind::none; }
  bool reads_whole_step() const override { return true; }

 private:
  double temperature_;
};

/// Bayesian personalised ranking (Rendle et al. 2009): -log sigmoid(a link's score - a negative's), as a mean over
/// both.
class BprLoss : public Loss {
 public:
  LossSum operator()(const Tensor& outputs, const Pack& pack) const override;
  bool suits(TargetKind kind) const override { return kind == TargetKind::ranks; }
};

/// The cross-entropy of finding a link's target among all candidates, or among its negatives.
class SoftmaxLoss : public Loss {
 public:
  enum class Over { all, negatives };
  struct Options {
    Over over = Over::all;
    void describe(Fields& f) { f("over", over); }
  };

  explicit SoftmaxLoss(const Options& options) : over_(options.over) {}
  /// Over all, the outputs are a link's score, and the logarithm of the sum of exp over the candidates.
  LossSum operator()(const Tensor& outputs, const Pack& pack) const override;
  bool suits(TargetKind kind) const override { return kind == TargetKind::ranks; }

 private:
  Over over_;
};
std::vector<std::string> enum_names(SoftmaxLoss::Over);

/// A decoder's cross-entropy, as a mean over tokens. The end of each sequence counts as one.
class TokenCrossEntropyLoss : public Loss {
 public:
  LossSum operator()(const Tensor& outputs, const Pack& pack) const override;
  bool suits(TargetKind kind) const override { return kind == TargetKind::sequence; }
};

/// The base of losses that are a mean over the cells of the targets that are not NaN.
class CellLoss : public Loss {
 public:
  CellLoss() = default;
  /// Several targets in regression are each divided by their scale, so that the one with the largest units does not
  /// take the whole gradient.
  explicit CellLoss(const Schema& schema);

  LossSum operator()(const Tensor& outputs, const Pack& pack) const final;
  bool suits(TargetKind kind) const override { return kind == TargetKind::values; }

 private:
  /// The loss of each cell. `targets` has the dtype of `outputs`, and no NaN.
  virtual Tensor of_cells(const Tensor& outputs, const Tensor& targets) const = 0;

  std::vector<double> scales_;
  detail::LossConstants sent_scales_;
};

/// Binary cross-entropy, from logits.
class BceLoss : public CellLoss {
 public:
  struct Options {
    std::vector<double> positive_weight{1};  ///< a factor where the target is 1: for all outputs, or for each
    void describe(Fields& f) { f("positive_weight", positive_weight, above(0)); }
  };

  BceLoss() = default;
  BceLoss(const Schema& schema, const Options& options);
  bool suits(TargetKind kind) const override {
    return kind == TargetKind::labels || kind == TargetKind::links || kind == TargetKind::ranks;
  }

 private:
  Tensor of_cells(const Tensor& outputs, const Tensor& targets) const override;
  std::vector<double> positive_weight_{1};
  detail::LossConstants sent_weight_;
};

class MseLoss : public CellLoss {
 public:
  using CellLoss::CellLoss;

 private:
  Tensor of_cells(const Tensor& outputs, const Tensor& targets) const override;
};

class MaeLoss : public CellLoss {
 public:
  using CellLoss::CellLoss;

 private:
  Tensor of_cells(const Tensor& outputs, const Tensor& targets) const override;
};

/// Half the squared error up to `delta`, and linear beyond.
class HuberLoss : public CellLoss {
 public:
  struct Options {
    double delta = 1;
    void describe(Fields& f) { f("delta", delta, above(0)); }
  };

  HuberLoss(const Schema& schema, const Options& options) : CellLoss(schema), delta_(options.delta) {}

 private:
  Tensor of_cells(const Tensor& outputs, const Tensor& targets) const override;
  double delta_;
};

}  // namespace graphfit
