#pragma once

#include <algorithm>
#include <cmath>
#include <numbers>
#include <string_view>

#include "graphfit/core/recipe.h"

namespace graphfit {

/// A factor on every learning rate, which follows the warm-up.
class RateSchedule {
 public:
  using Kind = RateSchedule;
  using Setup = NoSetup;
  static constexpr std::string_view kind_name = "schedule";

  virtual ~RateSchedule() = default;

  /// `progress` runs from 0 at the end of the warm-up to 1 at the end of the last epoch.
  virtual double factor(double /*progress*/) const { return 1; }

  /// Follows each epoch that was scored, with how long ago the best one was: 0 if it is this one.
  virtual void observe(int64_t /*epoch*/, int64_t /*since_best*/) {}
  virtual bool needs_scores() const { return false; }
};

/// Falls from 1 to `end` in a straight line.
class LinearSchedule : public RateSchedule {
 public:
  struct Options {
    double end = 0;
    void describe(Fields& f) { f("end", end, between(0, 1)); }
  };

  explicit LinearSchedule(const Options& options) : end_(options.end) {}
  double factor(double progress) const override { return std::lerp(1.0, end_, progress); }

 private:
  double end_;
};

/// The same along half a cosine wave.
class CosineSchedule : public LinearSchedule {
 public:
  using LinearSchedule::LinearSchedule;
  double factor(double progress) const override {
    return LinearSchedule::factor((1 - std::cos(std::numbers::pi * progress)) / 2);
  }
};

/// Is multiplied by `factor` whenever `patience` epochs have brought no better monitored score, down to `end`.
class PlateauSchedule : public RateSchedule {
 public:
  struct Options {
    double factor = 0.5;
    int64_t patience = 10;
    double end = 0;

    void describe(Fields& f) {
      f("factor", factor, {.low = 0, .high = 1, .excludes_low = true, .excludes_high = true});
      f("patience", patience, at_least(1));
      f("end", end, between(0, 1));
    }
  };

  explicit PlateauSchedule(const Options& options) : options_(options) {}
  double factor(double /*progress*/) const override { return factor_; }
  bool needs_scores() const override { return true; }

  void observe(int64_t epoch, int64_t since_best) override {
    if (std::min(since_best, epoch - last_cut_) < options_.patience) return;
    factor_ = std::max(factor_ * options_.factor, options_.end);
    last_cut_ = epoch;
  }

 private:
  Options options_;
  double factor_ = 1;
  int64_t last_cut_ = 0;
};

}  // namespace graphfit
