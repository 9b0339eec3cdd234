#pragma once

#include <cstdint>
#include <string_view>
#include <vector>

#include "graphfit/core/recipe.h"
#include "graphfit/core/tensor.h"

namespace graphfit {

/// A score over a whole split. Each evaluation makes a new one and shows it every pack.
class Metric {
 public:
  using Kind = Metric;
  using Setup = NoSetup;
  static constexpr std::string_view kind_name = "metric";

  virtual ~Metric() = default;
  /// `outputs` [targets, classes] and `targets` [targets] are on the CPU.
  virtual void update(const Tensor& outputs, const Tensor& targets) = 0;
  virtual double value() const = 0;
  virtual bool higher_is_better() const { return true; }
};

/// The base of scores that need only counts by class.
class ClassCountMetric : public Metric {
 public:
  void update(const Tensor& outputs, const Tensor& targets) final;

 protected:
  struct Counts {
    int64_t actual = 0;
    int64_t predicted = 0;
    int64_t correct = 0;
  };
  const std::vector<Counts>& classes() const { return classes_; }

 private:
  std::vector<Counts> classes_;
};

class Accuracy : public ClassCountMetric {
 public:
  double value() const override;
};

/// The mean F1 of the classes that occur among the targets or the predictions.
class MacroF1 : public ClassCountMetric {
 public:
  double value() const override;
};

}  // namespace graphfit
