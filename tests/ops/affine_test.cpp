#include "graphfit/ops/affine.h"
#include <torch/csrc/autograd/autograd.h>
#include "graphfit/core/random.h"
#include "ops/affine_pairs.h"
#include "ops/backends.h"

namespace graphfit::test {
namespace {

class Affine : public OnEveryBackend {
  void SetUp() override {
    if (is_emulated()) GTEST_SKIP() << "a GPU's dense products are cuBLAS's";
    OnEveryBackend::SetUp();
  }
};
INSTANTIATE_TEST_SUITE_P(, Affine, OnEveryBackend::all(), OnEveryBackend::name);

TEST_P(Affine, MatchesFloat64AtEveryEdgeOfItsBlocks) {
  const std::vector<int64_t> sizes{1, 2, 5, 6, 7, 12, 13, 16, 17, 33, 48, 63, 64, 65, 255, 256, 257, 530};
  RandomStream random(RandomKey(0));
  const auto size = [&] { return sizes[random.below(std::ssize(sizes))]; };
  for (int trial = 0; trial < 60; ++trial) {
    const int64_t rows = trial % 10 == 0 ? 5000 : size();
    const int64_t in = size();
    const int64_t out = size();
    // Halves sum exactly, so that both sides agree on what ReLU passes.
    const auto halves = [](at::IntArrayRef shape) { return at::randint(-4, 5, shape) / 2; };
    const std::vector<Tensor> inputs{
        trial % 3 == 0 ? halves({in, 2 * rows}).t().slice(0, 0, 2 * rows, 2) : halves({rows, in}),
        trial % 4 == 0 ? halves({in, out}).t() : halves({out, in}), halves({out})};
    const bool relu = trial % 2 == 0;
    EXPECT_LT(worst_error([&](const auto& x) { return (relu ? affine_relu : affine)(x[0], x[1], x[2]); },
                          [&](const auto& x) {
                            const Tensor y = at::linear(x[0], x[1], x[2]);
                            return relu ? y.relu() : y;
                          },
                          inputs, device()),
              2e-5)
        << rows << " x " << in << " x " << out;
  }
}

TEST_P(Affine, TakesEmptyAndStackedInputsAndHasASecondDerivative) {
  const Tensor weight = at::randn({3, 4}, device()).requires_grad_();
  affine(at::empty({0, 4}, device()), weight).sum().backward();
  EXPECT_EQ(weight.grad().abs().sum().item<double>(), 0);
  const Tensor x = at::randn({2, 5, 4}, device()).requires_grad_();
  const auto curvature = [&](const Tensor& y) {
    return torch::autograd::grad({torch::autograd::grad({y.pow(3).sum()}, {x}, {}, true, true)[0].sum()}, {weight})[0];
  };
  EXPECT_LT(relative_error(curvature(affine(x, weight)), curvature(at::linear(x, weight))), 1e-5);
}

TEST_P(Affine, FusedPairsMatchFloat64ToTheSecondDerivative) {
  const Function fused = [](const auto& x) {
    return add_affine(perceptron(x[0], x[1], x[2], x[3], x[4]), x[0], x[5], x[4]);
  };
  const Function plain = [](const auto& x) {
    return at::linear(at::linear(x[0], x[1], x[2]).relu(), x[3], x[4]) + at::linear(x[0], x[5], x[4]);
  };
  const auto slope_of = [](const Function& op) -> Function {
    return [op](const auto& x) { return torch::autograd::grad({op(x).square().sum()}, {x[3]}, {}, true, true)[0]; };
  };
  for (const int64_t rows : {7, 1500}) {
    const auto halves = [](at::IntArrayRef shape) { return at::randint(-4, 5, shape) / 2; };
    const std::vector<Tensor> inputs{halves({rows, 9}), halves({70, 9}), halves({70}),
                                     halves({300, 70}), halves({300}),   halves({300, 9})};
    EXPECT_LT(worst_error(fused, plain, inputs, device()), 2e-5);
    EXPECT_LT(worst_error(slope_of(fused), slope_of(plain), inputs, device()), 2e-5);
  }
}

TEST(AffineOnTheCpu, GivesTheSameBitsInAnyPackAndOnAnyThreads) {
  const Tensor x = at::randn({9000, 70});
  const auto run = [&](int threads) {
    at::manual_seed(0);
    const int before = at::get_num_threads();
    at::set_num_threads(threads);
    const Tensor weight = at::randn({40, 70}).requires_grad_();
    const Tensor y = affine(x, weight);
    EXPECT_TRUE(affine(x.slice(0, 101, 108), weight).equal(y.slice(0, 101, 108)));
    y.backward(y.detach());
    at::set_num_threads(before);
    return weight.grad();
  };
  EXPECT_TRUE(run(1).equal(run(3)));
}

}  // namespace

}  // namespace graphfit::test
