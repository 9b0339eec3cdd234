#include <torch/optim/adam.h>
#include <torch/optim/adamw.h>
#include <torch/optim/sgd.h>

#include "support/checks.h"

namespace graphfit::test {
namespace {

/// The difference between two optimizers after ten steps from the same start, in float64.
template <class Ours, class Theirs, class TheirOptions>
double drift_from_libtorch(const typename Ours::Options& options, const TheirOptions& their_options) {
  const Tensor start = at::randn({37}, at::kDouble);
  const auto descend = [&](const auto& make) {
    const std::vector<Tensor> parameters{start.clone().requires_grad_(), start.slice(0, 0, 3).clone().requires_grad_()};
    auto optimizer = make(parameters);
    for (int step = 0; step < 10; ++step) {
      for (const Tensor& parameter : parameters) parameter.mutable_grad() = (parameter.detach() * step).cos();
      optimizer.step();
    }
    return at::cat(parameters).detach();
  };
  return relative_error(descend([&](const auto& parameters) { return Ours(parameters, options); }),
                        descend([&](const auto& parameters) { return Theirs(parameters, their_options); }));
}

TEST(Optimizers, MatchLibTorchs) {
  namespace optim = torch::optim;
  EXPECT_LT((drift_from_libtorch<Adam, optim::Adam>({.lr = 0.1, .weight_decay = 0.2},
                                                    optim::AdamOptions(0.1).weight_decay(0.2))),
            1e-9);
  EXPECT_LT((drift_from_libtorch<AdamW, optim::AdamW>({.lr = 0.1, .weight_decay = 0.2, .beta1 = 0.8},
                                                      optim::AdamWOptions(0.1).weight_decay(0.2).betas({0.8, 0.999}))),
            1e-9);
  EXPECT_LT((drift_from_libtorch<Sgd, optim::SGD>({.lr = 0.1, .weight_decay = 0.2},
                                                  optim::SGDOptions(0.1).weight_decay(0.2))),
            1e-9);
  EXPECT_LT((drift_from_libtorch<Sgd, optim::SGD>({.lr = 0.1, .momentum = 0.9, .nesterov = true},
                                                  optim::SGDOptions(0.1).momentum(0.9).nesterov(true))),
            1e-9);
}

TEST(Metrics, CoverTheWholeSplitAndLeaveOutAbsentClasses) {
  Accuracy accuracy;
  MacroF1 f1;
  for (Metric* metric : std::vector<Metric*>{&accuracy, &f1}) {
    metric->update(at::one_hot(at::tensor({0}, at::kLong), 4), at::tensor({0}));
    metric->update(at::one_hot(at::tensor({0, 1, 1, 0}, at::kLong), 4), at::tensor({0, 0, 1, 2}));
  }
  EXPECT_DOUBLE_EQ(accuracy.value(), 0.6);
  EXPECT_DOUBLE_EQ(f1.value(), (2.0 / 3 + 2.0 / 3 + 0) / 3);
}

}  // namespace
}  // namespace graphfit::test
