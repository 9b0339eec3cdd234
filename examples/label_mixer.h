#pragma once

#include <graphfit/graphfit.h>

/// Trains on several classification targets that each have a given and a pseudo label, mixed by a weight a for each
/// target: loss = sum of (1 - a) * cross-entropy(given) + a * cross-entropy(pseudo). The weights learn from clean
/// labels, as in MetaASSIST (Ye et al. 2022).
///
/// A pack's targets are [rows, 2 * targets]: the number of each given class and then of each pseudo class, or NaN.
class LabelMixer {
 public:
  /// `classes` has the count for each target. The model's outputs are their logits, side by side.
  LabelMixer(const std::shared_ptr<graphfit::Model>& model, std::vector<int64_t> classes, uint64_t seed)
      : classes_(std::move(classes)),
        weights_(torch::full({std::ssize(classes_)}, 0.5, torch::kDouble)),
        parameters_(model->parameters()),
        restored_(model->parameters()),
        executor_(
            model,
            [this](const torch::Tensor& outputs, const graphfit::Pack& pack) {
              const torch::Tensor sums = losses(outputs, pack.targets);
              return graphfit::LossSum{torch::lerp(sums[0], sums[1], mix_.to(sums.options())).sum(),
                                       static_cast<double>(outputs.size(0))};
            },
            seed) {
    for (const torch::Tensor& buffer : model->buffers()) restored_.push_back(buffer);
    for (const torch::Tensor& tensor : restored_) saved_.push_back(tensor.detach().clone());
  }
  LabelMixer(const LabelMixer&) = delete;  // the executor points to it
  LabelMixer& operator=(const LabelMixer&) = delete;

  graphfit::Executor& executor() { return executor_; }
  /// float64 [targets] The share of each pseudo label.
  const torch::Tensor& weights() const { return weights_; }

  /// [2, targets] The summed cross-entropy with the given labels, and with the pseudo labels.
  torch::Tensor losses(const torch::Tensor& outputs, const torch::Tensor& targets) const {
    const torch::Tensor labels = targets.nan_to_num(-1).to(torch::kLong);
    const std::vector<torch::Tensor> logits = outputs.split_with_sizes(classes_, 1);
    std::vector<torch::Tensor> sums(labels.size(1));
    for (int64_t column = 0; column < labels.size(1); ++column) {
      sums[column] = torch::cross_entropy_loss(logits[column % logits.size()], labels.select(1, column), {},
                                               torch::Reduction::Sum, /*ignore_index=*/-1);
    }
    return torch::stack(sums).view({2, -1});
  }

  /// Leaves the gradient of the mixed loss in the parameters, and returns that loss.
  double accumulate(const graphfit::Step& noisy) {
    mix_ = weights_;
    return executor_.accumulate(noisy).loss;
  }

  /// Approximately the gradient, by the weights, of the clean loss after a plain step of size `lookahead` on the noisy
  /// one. That is -lookahead * <v, gradient of (pseudo - given)>, with v the clean gradient after the step. The
  /// product is a derivative along v, so two passes without gradients estimate it, and no second model is needed.
  torch::Tensor meta_gradient(const graphfit::Step& noisy, const graphfit::Step& clean, double lookahead) {
    for (size_t i = 0; i < saved_.size(); ++i) saved_[i].copy_(restored_[i].detach());
    accumulate(noisy);
    move_along_gradient(-lookahead);
    mix_ = torch::zeros_like(weights_);
    executor_.accumulate(clean);

    double squares = 1e-30;
    for (const torch::Tensor& parameter : parameters_) squares += std::pow(parameter.grad().norm().item<double>(), 2);
    const double nudge = 0.01 / std::sqrt(squares);
    const auto gap_at = [&](double distance) {
      move_along_gradient(distance);
      torch::Tensor sums = torch::zeros({2, weights_.numel()}, torch::kDouble);
      const graphfit::StepResult result =
          executor_.replay(noisy, [&](const torch::Tensor& outputs, const graphfit::Pack& pack) {
            sums += losses(outputs.to(torch::kDouble), pack.targets).cpu();
          });
      return (sums[1] - sums[0]) / result.weight;
    };
    const torch::Tensor slope = (gap_at(nudge) - gap_at(-nudge)) / (2 * nudge);
    for (size_t i = 0; i < saved_.size(); ++i) restored_[i].detach().copy_(saved_[i]);
    return -lookahead * slope;
  }

 private:
  /// From where the parameters were saved.
  void move_along_gradient(double distance) {
    for (size_t i = 0; i < parameters_.size(); ++i)
      parameters_[i].detach().copy_(saved_[i]).add_(parameters_[i].grad(), distance);
  }

  std::vector<int64_t> classes_;
  torch::Tensor weights_;
  torch::Tensor mix_ = weights_;  // what the objective uses at the moment
  std::vector<torch::Tensor> parameters_;
  std::vector<torch::Tensor> restored_;  // those, and then the buffers
  std::vector<torch::Tensor> saved_;     // made before the budget, which so knows of it
  graphfit::Executor executor_;
};
