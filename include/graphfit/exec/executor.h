#pragma once

#include <functional>
#include <memory>
#include <vector>

#include "graphfit/batching/loader.h"
#include "graphfit/nn/model.h"

namespace graphfit {

/// A pack's loss as a sum, so that packs add up. The step's loss is all its sums divided by all its weights.
struct LossSum {
  Tensor sum;
  double weight;  ///< usually the number of targets
};

/// The loss of one pack. `outputs` has a row for each of `pack.targets`.
using Objective = std::function<LossSum(const Tensor& outputs, const Pack& pack)>;

struct StepResult {
  double loss = 0;  ///< the weighted mean
  double weight = 0;
};

/// Runs a model over the packs of a step, on the device of the model's parameters.
class Executor {
 public:
  /// Move the model to its device and dtype first. `seed` decides the model's random numbers.
  Executor(std::shared_ptr<Model> model, Objective objective, uint64_t seed = 0);

  /// Leaves the gradient of the step's loss in each parameter's `grad()`, in place of what was there. It is the same
  /// gradient however the step was split.
  StepResult accumulate(const Step& step);

  /// Runs the step in evaluation mode without gradients, and shows each pack's outputs to `visit`.
  StepResult infer(const Step& step, const std::function<void(const Tensor& outputs, const Pack& pack)>& visit = {});

  Model& model() const { return *model_; }
  at::Device device() const { return gradients_.device(); }
  /// False once a split step has met a stage whose result depends on the split.
  bool is_exact() const { return exact_; }

 private:
  Pack fetch(const Step& step, int64_t index);
  void reset_gradients();

  std::shared_ptr<Model> model_;
  Objective objective_;
  uint64_t seed_;
  std::vector<Tensor> parameters_;
  Tensor gradients_;  // one buffer, of which each parameter's gradient is a piece
  std::vector<Tensor> gradient_pieces_;
  Graph resident_;  // the lone graph that all packs share, kept on the device
  bool exact_ = true;
};

}  // namespace graphfit
