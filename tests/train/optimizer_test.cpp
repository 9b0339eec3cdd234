#include <torch/optim/adagrad.h>
#include <torch/optim/adam.h>
#include <torch/optim/adamw.h>
#include <torch/optim/sgd.h>

#include "support/checks.h"

namespace graphfit::test {
namespace {

/// The difference between two optimizers after ten steps from the same start.
template <class Ours, class Theirs, class TheirOptions>
double drift_from_libtorch(const typename Ours::Options& options, const TheirOptions& their_options,
                           at::ScalarType dtype = at::kDouble) {
  const Tensor start = at::randn({dtype == at::kDouble ? 37 : 30001, 2}, dtype);
  const auto descend = [&](const auto& make) {
    const std::vector<Tensor> parameters{start.clone().requires_grad_(), start.slice(0, 0, 3).clone().requires_grad_()};
    auto optimizer = make(parameters);
    for (int step = 0; step < 10; ++step) {
      for (const Tensor& parameter : parameters) parameter.mutable_grad() = (parameter.detach() * step).cos();
      optimizer.step();
    }
    return at::cat(parameters).detach();
  };
  return relative_error(descend([&](const auto& parameters) {
                          return Ours(TensorMap{{"a", parameters[0]}, {"b", parameters[1]}}, options);
                        }),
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
  EXPECT_LT((drift_from_libtorch<Adagrad, optim::Adagrad>({.lr = 0.1, .weight_decay = 0.2},
                                                          optim::AdagradOptions(0.1).weight_decay(0.2))),
            1e-9);
  EXPECT_LT((drift_from_libtorch<Sgd, optim::SGD>({.lr = 0.1, .weight_decay = 0.2},
                                                  optim::SGDOptions(0.1).weight_decay(0.2))),
            1e-9);
  EXPECT_LT((drift_from_libtorch<Sgd, optim::SGD>({.lr = 0.1, .momentum = 0.9, .nesterov = true},
                                                  optim::SGDOptions(0.1).momentum(0.9).nesterov(true))),
            1e-9);
}

/// How far one step of SGD moves each parameter from 1, when its gradient is 1.
std::map<std::string, double> steps_under(const Sgd::Options& options, double rate_factor = 1) {
  TensorMap parameters;
  for (const char* name : {"layer1.weight", "layer1.bias", "layer10.weight", "head.weight"}) {
    parameters[name] = at::ones(std::vector<int64_t>(std::string_view(name).ends_with("bias") ? 1 : 2, 1), at::kDouble)
                           .requires_grad_();
    parameters[name].mutable_grad() = at::ones_like(parameters[name]);
  }
  Sgd optimizer(parameters, options);
  optimizer.set_rate_factor(rate_factor);
  optimizer.step();
  std::map<std::string, double> steps;
  for (const auto& [name, parameter] : parameters) steps[name] = 1 - parameter.item<double>();
  return steps;
}

TEST(Optimizers, GroupsHaveTheirOwnRatesAndBiasesNoDecay) {
  using Steps = std::map<std::string, double>;
  Sgd::Options options{.lr = 1, .weight_decay = 2, .groups = {{{"layer1"}, 4}, {{"layer*"}, {}, 0}}};
  EXPECT_EQ(steps_under(options),
            (Steps{{"layer1.weight", 12}, {"layer1.bias", 4}, {"layer10.weight", 1}, {"head.weight", 3}}));
  options.decay_biases = true;
  EXPECT_EQ(steps_under(options, 0.5).at("layer1.bias"), 6);
  EXPECT_THAT(error_of([] { steps_under({.groups = {{{"haed"}}}}); }),
              Mentions("matches no parameter", "Did you mean \"head\"?"));
}

TEST(Optimizers, OurFloat32AdamMatchesLibTorchs) {
  namespace optim = torch::optim;
  EXPECT_LT((drift_from_libtorch<Adam, optim::Adam>({.weight_decay = 0.2}, optim::AdamOptions(0.01).weight_decay(0.2),
                                                    at::kFloat)),
            1e-6);
  EXPECT_LT((drift_from_libtorch<AdamW, optim::AdamW>({.weight_decay = 0.2},
                                                      optim::AdamWOptions(0.01).weight_decay(0.2), at::kFloat)),
            1e-6);
}

TEST(Optimizers, APlateauCutsTheRateAfterEachSpellWithNoBetterScore) {
  PlateauSchedule schedule({.factor = 0.5, .patience = 2, .end = 0.2});
  std::vector<double> factors;
  for (const int64_t since_best : {0, 1, 2, 3, 0, 1, 2, 3, 4}) {
    schedule.observe(std::ssize(factors) + 1, since_best);
    factors.push_back(schedule.factor(0));
  }
  EXPECT_THAT(factors, ElementsAre(1, 1, 0.5, 0.5, 0.5, 0.5, 0.25, 0.25, 0.2));
}

}  // namespace
}  // namespace graphfit::test
