// The ops that only the CPU has, each against plain ones in float64.

#include <torch/csrc/autograd/autograd.h>

#include "graph/block.h"
#include "ops/backends.h"
#include "ops/cross_entropy.h"
#include "ops/mapped_sums.h"
#include "ops/recurrence.h"
#include "ops/shortcuts.h"
#include "ops/source_table.h"
#include "support/graphs.h"

namespace graphfit::test {
namespace {

class FusedOnTheCpu : public OnEveryBackend {};
INSTANTIATE_TEST_SUITE_P(, FusedOnTheCpu, ::testing::ValuesIn(kernels::cpu::simd_targets()), OnEveryBackend::name);

/// They sum exactly, so that both sides agree on what ReLU passes.
Tensor random_halves(at::IntArrayRef shape) { return at::randint(-2, 3, shape) / 2; }

/// The gradient of the squared result for one input, plus a little of the result, so that every input has a part.
Function with_slope(const Function& op, size_t input) {
  return [op, input](const auto& x) {
    const Tensor y = op(x);
    return torch::autograd::grad({y.square().sum()}, {x[input]}, {}, true, true)[0] + y.mean();
  };
}

void expect_same_to_the_second_derivative(const Function& op, const Function& plain,
                                          const std::vector<Tensor>& inputs) {
  EXPECT_LT(worst_error(op, plain, inputs, at::kCPU), 2e-5);
  for (size_t i = 0; i < inputs.size(); ++i)
    EXPECT_LT(worst_error(with_slope(op, i), with_slope(plain, i), inputs, at::kCPU), 1e-4) << "the slope of " << i;
}

TEST_P(FusedOnTheCpu, SumsAndAPerceptron) {
  for (const auto& [nodes, in, width, out] :
       {std::array<int64_t, 4>{7, 1, 3, 2}, {600, 37, 70, 17}, {9, 1024, 5, 260}}) {
    SCOPED_TRACE(nodes);
    const Graph graph = random_graph(nodes, 3 * nodes, 1, /*hub_edges=*/20);
    expect_same_to_the_second_derivative(
        [&](const auto& x) {
          return map_sums(adjacency_with_own(graph, x[0], 1.5), x[0], {x[1], x[2], {}, {}, x[3], x[4]});
        },
        [&](const auto& x) {
          return at::linear(at::linear(dense_adjacency(graph).mm(x[0]) + 1.5 * x[0], x[1], x[2]).relu(), x[3], x[4]);
        },
        {random_halves({nodes, in}), random_halves({width, in}), random_halves({width}), random_halves({out, width}),
         random_halves({out})});
  }
}

TEST_P(FusedOnTheCpu, SumsAndOwnRowsOfABlockWithOrWithoutDropout) {
  const Graph block = block_of(random_graph(400, 900, 2), 100, 370);
  const Tensor keys = at::arange(block.num_targets()) * 7;
  for (const double rate : {0.0, 0.5}) {
    SCOPED_TRACE(rate);
    expect_same_to_the_second_derivative(
        [&](const auto& x) {
          return map_sums({block}, x[0],
                          {.weight = x[1], .bias = x[2], .own_weight = x[3], .tail = {rate, keys, RandomKey(3)}});
        },
        [&](const auto& x) {
          const Tensor y =
              at::linear(dense_adjacency(block).mm(x[0]), x[1], x[2]) + at::linear(target_rows(block, x[0]), x[3]);
          return rate == 0 ? y : dropout(y.relu(), rate, keys, RandomKey(3));
        },
        {random_halves({block.num_sources(), 33}), random_halves({40, 33}), random_halves({40}),
         random_halves({40, 33})});
  }
}

TEST_P(FusedOnTheCpu, MappedSumsOfATableBeyondTheCache) {
  const Graph graph = random_graph(17000, 30000, 5, /*hub_edges=*/2000);
  const Tensor x = random_halves({17000, 128});
  const Tensor weight = random_halves({8, 128});
  EXPECT_TRUE(map_sums({graph}, x, {weight}).equal(at::linear(spmm(graph, x), weight)));
}

TEST_P(FusedOnTheCpu, MappedSumsTakeNoRowsAndFrozenMaps) {
  const Tensor weight = at::ones({3, 2}).requires_grad_();
  map_sums({graph_of(0, {})}, at::ones({0, 2}), {weight}).sum().backward();
  EXPECT_TRUE(weight.grad().equal(at::zeros({3, 2})));
  const Tensor x = at::ones({2, 2}).requires_grad_();
  const Tensor bias = at::ones({3}).requires_grad_();
  map_sums({graph_of(2, {{0, 1}})}, x, {weight.detach(), bias}).sum().backward();
  EXPECT_THAT(values_of(x.grad().flatten()), ElementsAre(3, 3, 0, 0));
  EXPECT_THAT(values_of(bias.grad()), ElementsAre(2, 2, 2));
}

TEST_P(FusedOnTheCpu, MappedSumsRunBackwardTwiceIfTheirGraphIsKept) {
  const Tensor x = at::randn({30, 5}).requires_grad_();
  const Tensor weight = at::randn({4, 5}).requires_grad_();
  const Tensor loss = map_sums({random_graph(30, 90, 3)}, x, {weight}).square().sum();
  loss.backward({}, /*retain_graph=*/true);
  const Tensor once = weight.grad().clone();
  loss.backward();
  EXPECT_TRUE(weight.grad().equal(2 * once));
}

// The float64 side goes a step at a time, and has its own test against LibTorch's cells.
TEST_P(FusedOnTheCpu, BandsOfUnevenSequences) {
  const std::vector<int64_t> rows_by_time{290, 290, 201, 130, 97, 5, 1, 1};
  std::vector<int64_t> last_places(rows_by_time[0]);
  int64_t tokens = 0;
  for (const int64_t rows : rows_by_time) {
    std::iota(last_places.begin(), last_places.begin() + rows, tokens);
    tokens += rows;
  }
  const Tensor ids = at::randint(50, {tokens}, at::kLong);
  constexpr int64_t width = 21;
  for (const Cell cell : {Cell::rnn, Cell::gru, Cell::lstm}) {
    const int64_t gates = gate_count(cell) * width;
    const Tensor weight = at::randn({gates, width}) / 6;
    const Function last_of_ids = [&](const auto& x) {
      return recurrence(cell, {x[0], ids}, x[1], x[2], rows_by_time, {}, to_tensor(last_places));
    };
    EXPECT_LT(worst_error(last_of_ids, last_of_ids, {at::randn({50, gates}), weight, at::randn({gates})}, device()),
              2e-5);
    const Function all_from_start = [&](const auto& x) {
      return recurrence(cell, x[0], x[1], x[2], rows_by_time, x[3]);
    };
    EXPECT_LT(worst_error(all_from_start, all_from_start,
                          {at::randn({tokens, gates}), weight, at::randn({gates}), at::randn({290, width})}, device()),
              2e-5);
  }
  EXPECT_THAT(
      error_of([&] { recurrence(Cell::rnn, {at::ones({3, 1}), ids}, at::ones({1, 1}), at::ones({1}), rows_by_time); }),
      HasSubstr("outside the vocabulary of 3"));
}

TEST_P(FusedOnTheCpu, CrossEntropy) {
  for (const auto& [rows, classes] : {std::pair(1, 2), {700, 41}, {3, 4096}}) {
    const Tensor targets = at::randint(classes, {rows}, at::kLong);
    expect_same_to_the_second_derivative(
        [&](const auto& x) { return summed_cross_entropy(x[0], targets); },
        [&](const auto& x) { return at::cross_entropy_loss(x[0], targets, {}, at::Reduction::Sum); },
        {at::randn({rows, classes}) + 1000});
  }
  const Tensor first = at::zeros({1}, at::kLong);
  const auto loss_of = [&](float other) {
    return summed_cross_entropy(to_tensor<float>({1, other}).unsqueeze(0), first).item<float>();
  };
  EXPECT_EQ(loss_of(-HUGE_VALF), 0);
  EXPECT_FLOAT_EQ(loss_of(1e30F), 1e30F);
  EXPECT_TRUE(std::isnan(loss_of(NAN)));
  EXPECT_TRUE(std::isnan(loss_of(HUGE_VALF)));
  EXPECT_THAT(error_of<c10::Error>([&] { summed_cross_entropy(at::ones({1, 2}), first + 2); }),
              HasSubstr("out of bounds"));
}

TEST_P(FusedOnTheCpu, AChunkSumsItsSourcesWhereTheyLie) {
  Graph weighted = random_graph(500, 6000, 4, /*hub_edges=*/300);
  weighted = weighted.with_attributes({.edge = {{attribute::weight, at::rand({weighted.num_edges()})}}});
  using Sum = std::function<Tensor(const Graph&, const Tensor&)>;
  const std::vector<Sum> sums{&gcn_spmm,
                              [](const Graph& graph, const Tensor& x) { return spmm(graph, x, Reduce::mean); },
                              [](const Graph& graph, const Tensor& x) { return sum_with_own(graph, x, 2); }};
  for (const Graph& whole : {weighted, with_64_bit_indices(weighted)}) {
    for (const Sum& sum : sums) {
      const Tensor table = at::randn({500, 70});
      const Tensor direction = at::randn({300, 70});
      const Tensor gradient = at::ones_like(table);
      const Graph chunk = with_source_table(rows_of(whole, 1, 301), {whole, table, [&] { return Tensor(gradient); }});
      const Tensor actual = sum(chunk, table.slice(0, 1, 301).detach().requires_grad_());
      actual.backward(direction);
      const Tensor x = table.to(at::kDouble).requires_grad_();
      const Tensor expected = sum(whole, x).slice(0, 1, 301);
      expected.backward(direction.to(at::kDouble));
      EXPECT_LT(relative_error(actual, expected), 2e-5);
      EXPECT_LT(relative_error(gradient, x.grad() + 1), 2e-5);
    }
  }
}

TEST(FusedOps, GiveTheSameBitsOnAnyThreads) {
  const Graph graph = random_graph(5000, 20000, 5);
  const auto run = [&](int threads) {
    at::manual_seed(0);
    const int usual = at::get_num_threads();
    at::set_num_threads(threads);
    const std::vector<Tensor> x{at::randn({5000, 40}).requires_grad_(), at::randn({128, 40}).requires_grad_(),
                                at::randn({128}).requires_grad_(), (at::randn({128, 32}) / 6).requires_grad_()};
    const Tensor gates = map_sums({graph}, x[0], {x[1], x[2]});
    const Tensor states = recurrence(Cell::lstm, gates / 16, x[3], x[2].detach(), {2000, 1700, 1000, 300});
    std::vector<Tensor> results = torch::autograd::grad({summed_cross_entropy(states, at::arange(5000) % 32)}, x);
    at::set_num_threads(usual);
    for (Tensor& result : results) result = result.flatten();
    return at::cat(results);
  };
  EXPECT_TRUE(run(1).equal(run(3)));
}

}  // namespace
}  // namespace graphfit::test
