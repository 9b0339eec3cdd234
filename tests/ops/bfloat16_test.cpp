// Small integers are exact in bfloat16, and their sums in float32. So a kernel that sums in float32 and rounds once
// must give the very bits of the float64 result, rounded.

#include "kernels/bfloat16.h"

#include <torch/csrc/autograd/autograd.h>

#include <bit>

#include "graphfit/core/random.h"
#include "graphfit/ops/affine.h"
#include "graphfit/ops/epilogue.h"
#include "ops/affine_pairs.h"
#include "ops/backends.h"
#include "ops/column_summary.h"
#include "ops/dense_product.h"
#include "ops/mapped_sums.h"
#include "ops/recurrence.h"
#include "ops/shortcuts.h"
#include "support/graphs.h"

namespace graphfit::test {
namespace {

class Bfloat16Rows : public OnEveryBackend {};
INSTANTIATE_TEST_SUITE_P(, Bfloat16Rows, OnEveryBackend::all(), OnEveryBackend::name);

class Bfloat16OnTheCpu : public OnEveryBackend {};
INSTANTIATE_TEST_SUITE_P(, Bfloat16OnTheCpu, ::testing::ValuesIn(kernels::cpu::simd_targets()), OnEveryBackend::name);

constexpr double half_a_last_place = 1.0 / 256;

Tensor integers(at::IntArrayRef shape, at::ScalarType dtype = at::kBFloat16) {
  return at::randint(-40, 41, shape).to(dtype);
}

/// `op` in a scope against itself in float64, which has tests of its own.
double rounding_error(const Function& op, const std::vector<Tensor>& inputs, at::Device device) {
  const Function rounded = [&](const std::vector<Tensor>& x) {
    const RoundingScope scope(Rounding::results);
    return op(x);
  };
  return worst_error(rounded, op, inputs, device);
}

TEST(Bfloat16, RoundsAsLibTorchDoes) {
  RandomStream random(RandomKey(0));
  std::vector<uint32_t> words{0, 0x80000000, 0x3F808000, 0x3F818000, 0x7F7FFFFF, 0x7F800000, 0x7F800001, 0xFFFFFFFF};
  for (int i = 0; i < 10000; ++i) words.push_back(static_cast<uint32_t>(random.below(int64_t{1} << 32)));
  for (const uint32_t word : words) {
    const auto value = std::bit_cast<float>(word);
    const float expected = at::BFloat16(value);
    const float actual = kernels::widen(kernels::narrow<kernels::Bfloat16>(value));
    ASSERT_TRUE(std::isnan(expected) ? std::isnan(actual) : actual == expected) << word;
  }
}

TEST_P(Bfloat16Rows, AreSummedInFloat32AndRoundedOnce) {
  const Graph graph = random_graph(70, 300, 1, /*hub_edges=*/600);
  const Tensor matrix = dense_adjacency(graph) + 2 * at::eye(70, at::kDouble);
  const RoundingScope scope(Rounding::operands);
  for (const int64_t width : {128, 131, 300}) {
    const Tensor x = integers({70, width}).to(device()).requires_grad_();
    const Tensor grad = integers({70, width});
    const Tensor y = sum_with_own(graph.to(device()), x, 2);
    y.backward(grad.to(device()));
    EXPECT_TRUE(y.cpu().equal(matrix.mm(x.detach().cpu().to(at::kDouble)).to(at::kBFloat16))) << width;
    EXPECT_TRUE(x.grad().cpu().equal(matrix.t().mm(grad.to(at::kDouble)).to(at::kBFloat16))) << width;
  }
}

TEST_P(Bfloat16Rows, KeepNanAndInfinityInASum) {
  const Tensor x = at::tensor({NAN, INFINITY, 1.0F}).to(at::kBFloat16).unsqueeze(1).repeat({1, 128}).to(device());
  const RoundingScope scope(Rounding::operands);
  const Tensor y = spmm(graph_of(3, {{0, 1}, {1, 2}, {2, 0}}).to(device()), x).cpu();
  EXPECT_TRUE(y[0].eq(1).all().item<bool>());
  EXPECT_TRUE(y[1].isnan().all().item<bool>());
  EXPECT_TRUE(y[2].isposinf().all().item<bool>());
}

TEST_P(Bfloat16Rows, PassThroughMeansAndGcn) {
  const Graph graph = random_graph(50, 200, 2, /*hub_edges=*/30);
  const std::vector inputs{at::randn({50, 136}).to(at::kBFloat16)};
  EXPECT_LT(rounding_error([&](const auto& x) { return gcn_spmm(graph.to(x[0].device()), x[0]); }, inputs, device()),
            half_a_last_place);
  EXPECT_LT(rounding_error([&](const auto& x) { return spmm(graph.to(x[0].device()), x[0], Reduce::mean); }, inputs,
                           device()),
            half_a_last_place);
}

TEST_P(Bfloat16Rows, PassThroughNorms) {
  for (const int64_t width : {128, 133}) {
    const std::vector inputs{(at::randn({140, width}) + 3).to(at::kBFloat16), at::rand({width}) + 1,
                             at::randn({width})};
    const auto options = [](const std::vector<Tensor>& x, Norm norm) {
      return EpilogueOptions{.norm = norm,
                             .weight = x[1],
                             .shift = x[2],
                             .running_mean = at::zeros_like(x[1]),
                             .running_var = at::ones_like(x[1]),
                             .relu = true,
                             .dropout = 0.25,
                             .row_keys = at::arange(140).to(x[0].device()),
                             .key = RandomKey(1)};
    };
    for (const Norm norm : {Norm::none, Norm::layer, Norm::batch}) {
      EXPECT_LT(rounding_error([&](const auto& x) { return epilogue(x[0], options(x, norm)); }, inputs, device()),
                half_a_last_place)
          << name_of(norm);
    }
    const Tensor x = inputs[0].to(device());
    EXPECT_LT(relative_error(column_summary(x), column_summary(inputs[0].to(at::kDouble))), 1e-6);
  }
}

TEST_P(Bfloat16Rows, AreWidenedWhereNarrowOrOutsideAScope) {
  const Graph graph = random_graph(5, 9, 3).to(device());
  const auto types = [&](int64_t width) {
    const Tensor x = integers({5, width}).to(device());
    return std::vector{spmm(graph, x).scalar_type(), gcn_spmm(graph, x).scalar_type(),
                       epilogue(x, {.relu = true}).scalar_type()};
  };
  EXPECT_THAT(types(128), ::testing::Each(at::kFloat));
  const RoundingScope scope(Rounding::operands);
  EXPECT_THAT(types(128), ::testing::Each(at::kBFloat16));
  EXPECT_THAT(types(127), ::testing::Each(at::kFloat));
}

TEST_P(Bfloat16OnTheCpu, ProductsOfAnyTypesAreRoundedOnce) {
  const std::vector<int64_t> sizes{1, 2, 5, 6, 7, 16, 17, 33, 48, 63, 65, 109, 128, 129, 257, 290};
  RandomStream random(RandomKey(0));
  const auto size = [&] { return sizes[random.below(std::ssize(sizes))]; };
  const auto heads = [&] { return random.below(2) == 0; };
  const auto type = [&] { return heads() ? at::kFloat : at::kBFloat16; };
  const auto matrix = [&](int64_t rows, int64_t columns) {
    if (heads()) return integers({rows, columns}, type());
    return heads() ? integers({columns, rows}, type()).t() : integers({rows, 2 * columns}, type()).slice(1, 0, {}, 2);
  };
  for (int trial = 0; trial < 150; ++trial) {
    const int64_t rows = trial % 15 == 0 ? 2000 : size();
    const int64_t depth = trial % 15 == 1 ? 3001 : size();
    const int64_t columns = size();
    const Tensor a = matrix(rows, depth);
    const Tensor b = matrix(depth, columns);
    const Tensor c = integers({rows, columns}, type());
    const ProductOptions options{.bias = heads() ? integers({columns}, at::kFloat) : Tensor(),
                                 .adds = heads(),
                                 .relu = heads(),
                                 .gate = heads() ? integers({rows, columns}, c.scalar_type()) : Tensor(),
                                 .row_sums = heads() ? at::zeros({rows}) : Tensor(),
                                 .rounds = heads()};
    Tensor expected = a.to(at::kDouble).mm(b.to(at::kDouble));
    if (options.bias.defined()) expected += options.bias;
    if (options.adds) expected += c;
    if (options.relu) expected.relu_();
    if (options.gate.defined()) expected *= options.gate.gt(0);
    product_into(c, a, b, options);
    SCOPED_TRACE(fmt::format("trial {}: {} x {} x {}", trial, rows, depth, columns));
    EXPECT_TRUE(c.equal(expected.to(c.scalar_type())));
    EXPECT_TRUE(!options.row_sums.defined() || options.row_sums.equal(a.to(at::kFloat).sum(1)));
  }
}

TEST_P(Bfloat16OnTheCpu, MapsGiveItOnlyWhereWideAndAskedTo) {
  const auto type = [](Rounding rounding, int64_t width) {
    const RoundingScope scope(rounding);
    return affine(at::ones({3, 40}), at::ones({width, 40})).scalar_type();
  };
  EXPECT_EQ(type(Rounding::results, 128), at::kBFloat16);
  EXPECT_EQ(type(Rounding::results, 127), at::kFloat);
  EXPECT_EQ(type(Rounding::operands, 128), at::kFloat);
}

TEST_P(Bfloat16OnTheCpu, MapsHaveTwoDerivatives) {
  const Function maps = [](const auto& x) {
    return add_affine(perceptron(x[0], x[1], x[2], x[3], x[2]), x[0], x[1], x[2]);
  };
  const Function slope = [&](const auto& x) {
    return torch::autograd::grad({maps(x).square().sum()}, {x[1]}, {}, true, true)[0];
  };
  // The first map's are small, so that both sides agree on what ReLU passes.
  const std::vector inputs{at::randint(-2, 3, {300, 131}).to(at::kBFloat16),
                           at::randint(-2, 3, {140, 131}).to(at::kFloat), integers({140}, at::kFloat),
                           at::randn({140, 140})};
  EXPECT_LT(rounding_error(maps, inputs, at::kCPU), 3 * half_a_last_place);
  EXPECT_LT(rounding_error(slope, inputs, at::kCPU), 3 * half_a_last_place);
}

TEST_P(Bfloat16OnTheCpu, FusedOpsRoundOnlyIfTheProcessorGainsByIt) {
  const Graph graph = random_graph(300, 900, 4);
  const Function sums = [&](const auto& x) {
    if (x[0].scalar_type() == at::kDouble) return affine(spmm(graph, x[0]), x[1], x[2]) + affine(x[0], x[3]);
    return map_sums({graph}, x[0], {x[1], x[2], x[3]});
  };
  const Function lstm = [](const auto& x) { return recurrence(Cell::lstm, x[0], x[1], x[2], {150, 100, 50}); };
  for (const double error :
       {rounding_error(sums, {at::randn({300, 37}), at::randn({70, 37}), at::randn({70}), at::randn({70, 37})},
                       at::kCPU),
        rounding_error(lstm, {at::randn({300, 132}), at::randn({132, 33}) / 6, at::randn({132})}, at::kCPU)}) {
    EXPECT_LT(error, 2 * half_a_last_place);
    EXPECT_EQ(error > 1e-4, kernels::cpu::multiplies_bfloat16()) << error;
  }
}

}  // namespace
}  // namespace graphfit::test
