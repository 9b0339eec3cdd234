#include <torch/csrc/autograd/autograd.h>

#include "ops/backends.h"
#include "support/graphs.h"

namespace graphfit::test {
namespace {

Tensor dense_spmm(const Graph& graph, const Tensor& x, Reduce reduce, const Tensor& weight = {}) {
  const Tensor sum = dense_adjacency(graph, weight).mm(x);
  return reduce == Reduce::sum ? sum : sum / dense_adjacency(graph).sum(1, true).clamp_min(1);
}

class Spmm : public OnEveryBackend {
 protected:
  double spmm_error(const Graph& graph, int64_t width, at::ScalarType dtype, Reduce reduce, bool weighted) const {
    std::vector<Tensor> inputs{at::randn({graph.num_sources(), width}, dtype)};
    if (weighted) inputs.push_back(at::randn({graph.num_edges()}, dtype));
    return worst_error(
        [&](const auto& in) { return spmm(graph.to(device()), in[0], reduce, weighted ? in[1] : Tensor()); },
        [&](const auto& in) { return dense_spmm(graph, in[0], reduce, weighted ? in[1] : Tensor()); }, inputs,
        device());
  }

  void expect_every_form_matches(const Graph& graph, int64_t width) const {
    for (const at::ScalarType dtype : {at::kFloat, at::kDouble}) {
      for (const Reduce reduce : {Reduce::sum, Reduce::mean}) {
        for (const bool weighted : {false, true}) {
          EXPECT_LT(spmm_error(graph, width, dtype, reduce, weighted), tolerance_for(dtype))
              << "width " << width << ", " << dtype << ", " << name_of(reduce) << (weighted ? ", weighted" : "");
        }
      }
    }
  }
};
INSTANTIATE_TEST_SUITE_P(, Spmm, OnEveryBackend::all(), OnEveryBackend::name);

TEST_P(Spmm, MatchesDenseAtWidths1To300WithEmptyRowsAndAHub) {
  // Emulation is slow. A step of 7 still meets every remainder by a packet and by a warp.
  for (int64_t width = 1; width <= 300; width += is_emulated() && width > 17 ? 7 : 1) {
    expect_every_form_matches(random_graph(24, 60, width, 300), width);
  }
}

TEST_P(Spmm, MatchesDenseWithAHubOf20000Edges) {
  const Graph graph = random_graph(300, 900, 1, 20'000);
  for (const int64_t width : {1, 7, 16, 33, 128, 300}) {
    if (!is_emulated() || width < 20) expect_every_form_matches(graph, width);
  }
}

TEST_P(Spmm, MatchesDenseWithoutDuplicateEdgesWhichAloneCusparseIsGiven) {
  const Tensor pairs = at::rand({40, 40}).lt(0.2).nonzero();
  const Graph simple = Graph::from_edges(pairs.select(1, 0), pairs.select(1, 1), 40);
  const int64_t before = cusparse_calls;
  for (const int64_t width : {1, 12, 67}) expect_every_form_matches(simple, width);
  // For each width and dtype: forward and backward without weights, and forward and SDDMM with them.
  const int64_t expected = GetParam() == "cusparse" ? 3 * 2 * 4 : 0;
  EXPECT_EQ(cusparse_calls - before, expected);
  expect_every_form_matches(graph_of(9, {{0, 1}, {0, 1}, {2, 3}}), 8);
  EXPECT_EQ(cusparse_calls - before, expected);
}

TEST_P(Spmm, MatchesDenseWith64BitIndices) {
  for (const int64_t width : {1, 5, 64, 131})
    expect_every_form_matches(with_64_bit_indices(random_graph(40, 150, 2)), width);
}

TEST_P(Spmm, MatchesDenseOnABipartiteBlock) {
  expect_every_form_matches(Graph::from_csr({at::tensor({0, 3, 3, 5}), at::tensor({6, 0, 4, 2, 6})}, 7), 19);
}

TEST_P(Spmm, StreamsALargeOutputCorrectly) {
  if (is_emulated()) GTEST_SKIP() << "only the CPU kernel has a path for large outputs";
  const Graph graph = random_graph(40'000, 100'000, 3);
  const Tensor x = at::randn({40'000, 64});
  const Tensor expected = at::zeros_like(x, at::kDouble)
                              .index_add_(0, graph.edge_targets().to(at::kLong),
                                          x.index_select(0, graph.incoming().indices).to(at::kDouble));
  EXPECT_LT(relative_error(spmm(graph.to(device()), x.to(device())), expected), 1e-6);
}

TEST_P(Spmm, TakesStridedMisalignedAndHigherDimensionalInput) {
  const Graph graph = random_graph(10, 30, 4);
  const Tensor flat = at::randn({1 + 10 * 32}).to(device());
  for (const Tensor& x :
       {flat.slice(0, 1).view({10, 32}), flat.slice(0, 1).view({32, 10}).t(), flat.slice(0, 1).view({10, 4, 8})}) {
    const Tensor expected = dense_spmm(graph, x.cpu().flatten(1).to(at::kDouble), Reduce::sum).view(x.sizes());
    EXPECT_LT(relative_error(spmm(graph.to(device()), x), expected), 1e-6);
  }
}

TEST_P(Spmm, GcnMatchesTheDenseFormula) {
  const Graph plain = random_graph(30, 120, 5);
  for (const bool weighted : {false, true}) {
    const Tensor weight = weighted ? at::rand({120}) + 0.1 : at::ones({120});
    const Graph graph = weighted ? plain.with_attributes({.edge = {{"weight", weight}}}) : plain;
    Tensor adjacency = dense_adjacency(graph, weight).fill_diagonal_(1);
    for (int64_t edge = 119; edge >= 0; --edge) {  // a node's first loop stays
      const auto source = graph.incoming().indices[edge].item<int64_t>();
      if (source == graph.edge_targets()[edge].item<int64_t>()) adjacency[source][source] = weight[edge];
    }
    const Tensor scale = adjacency.sum(1).rsqrt().diag();
    for (const at::ScalarType dtype : {at::kFloat, at::kDouble}) {
      EXPECT_LT(worst_error([&](const auto& in) { return gcn_spmm(graph.to(device()), in[0]); },
                            [&](const auto& in) { return scale.mm(adjacency).mm(scale).mm(in[0]); },
                            {at::randn({30, 21}, dtype)}, device()),
                tolerance_for(dtype));
    }
  }
}

TEST(SpmmCases, DuplicateEdgesCountTwice) {
  const Graph graph = graph_of(3, {{0, 2}, {0, 2}, {1, 2}});
  const Tensor x = at::tensor({1.0, 4.0, 0.0});
  EXPECT_THAT(values_of(spmm(graph, x)), ElementsAre(0, 0, 6));
  EXPECT_THAT(values_of(spmm(graph, x, Reduce::mean)), ElementsAre(0, 0, 2));
}

TEST(SpmmCases, CancellingMessagesGiveTheSameBitsOnEveryRunAndThreadCount) {
  std::vector<std::pair<int64_t, int64_t>> edges;
  for (int64_t node = 0; node < 4096; ++node) edges.insert(edges.end(), {{node, 0}, {0, node}});
  const Graph graph = graph_of(4096, edges);
  const Tensor cycle = at::tensor({1e8F, 1.0F, -1e8F}).repeat({1366}).slice(0, 0, 4096).unsqueeze(1).repeat({1, 32});
  const auto run = [&](int threads) {
    at::set_num_threads(threads);
    const Tensor x = cycle.clone().requires_grad_();
    const Tensor y = spmm(graph, x);
    y.backward(cycle);
    return at::cat({y.detach(), x.grad()});
  };
  const int usual = at::get_num_threads();
  const Tensor first = run(1);
  for (const int threads : {1, 2, 3, 7, usual}) EXPECT_TRUE(run(threads).equal(first)) << threads << " threads";
}

TEST(SpmmCases, SecondDerivativesMatchDense) {
  const Graph graph = random_graph(12, 40, 6);
  const auto penalty = [&](bool dense) {
    return [&graph, dense](const std::vector<Tensor>& in) {
      const Tensor y = dense ? dense_spmm(graph, in[0], Reduce::mean, in[1]) : spmm(graph, in[0], Reduce::mean, in[1]);
      const auto grads = torch::autograd::grad({y.pow(3).sum()}, in, {}, true, /*create_graph=*/true);
      return at::cat({grads[0].flatten(), grads[1]});
    };
  };
  EXPECT_LT(worst_error(penalty(false), penalty(true), {at::randn({12, 5}, at::kDouble), at::randn({40}, at::kDouble)},
                        at::kCPU),
            1e-12);
}

TEST(SpmmCases, ThreadsGetEqualWorkAroundAHub) {
  const Graph graph = random_graph(1000, 3000, 7, 5000);
  const kernels::Pattern pattern{.offsets = graph.incoming().offsets.data_ptr(), .rows = 1000, .entries = 8000};
  EXPECT_EQ(kernels::cpu::balanced_start(pattern, {}, 0, 2), 0);
  EXPECT_EQ(kernels::cpu::balanced_start(pattern, {}, 1, 2), 2);
  EXPECT_EQ(kernels::cpu::balanced_start(pattern, {}, 2, 2), 1000);
}

TEST(SpmmCases, NamesWhatIsWrongWithItsInput) {
  const Graph graph = graph_of(3, {{0, 1}});
  EXPECT_THAT(error_of([&] { spmm(graph, at::ones({4, 2})); }), Mentions("3 sources", "[4, 2]"));
  EXPECT_THAT(error_of([&] { spmm(graph, at::ones({3}, at::kLong)); }), HasSubstr("float32 or float64"));
  EXPECT_THAT(error_of([&] { spmm(graph, at::ones({3}), Reduce::sum, at::ones({2})); }), HasSubstr("1 edges"));
  EXPECT_THAT(error_of([&] { spmm(graph, at::ones({3}), Reduce::max, at::ones({1})); }), HasSubstr("no edge weights"));
  const Graph negative = graph.with_attributes({.edge = {{"weight", at::full({1}, -3.0)}}});
  EXPECT_THAT(error_of([&] { gcn_spmm(negative, at::ones({3})); }), HasSubstr("at least 0"));
}

}  // namespace
}  // namespace graphfit::test
