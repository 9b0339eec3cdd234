#include "memory/device_memory.h"
#include "support/checks.h"
#include "support/graphs.h"

namespace graphfit::test {
namespace {

/// Compares a layer with a dense formula over its own weights, widening and narrowing, in float64.
template <class Layer>
void expect_formula(
    const typename Layer::Options& options,
    const std::function<Tensor(const Tensor& adjacency, const Tensor& x, const TensorMap& weights)>& formula) {
  const Graph graph = random_graph(20, 70, 0);
  for (const Dims& dims : {Dims{.in = 3, .out = 8}, Dims{.in = 8, .out = 3}}) {
    Layer layer(dims, options);
    layer.to(at::kDouble);
    for (const Tensor& parameter : layer.parameters()) parameter.detach().normal_();
    const Tensor x = at::randn({20, dims.in}, at::kDouble).requires_grad_();
    const auto run = [&](const Tensor& y) {
      layer.zero_grad();
      x.mutable_grad().reset();
      y.sin().sum().backward();
      return at::cat({y.detach().flatten(), x.grad().flatten(), flat_gradient(layer)});
    };
    Context context;
    const Tensor actual = run(static_cast<Stage&>(layer).forward(graph, {x}, context).node);
    EXPECT_LT(relative_error(actual, run(formula(dense_adjacency(graph), x, weights_of(layer)))), 1e-12);
  }
}

TEST(Layers, GcnMatchesItsDenseFormula) {
  expect_formula<Gcn>({}, [](const Tensor& adjacency, const Tensor& x, const TensorMap& w) {
    const Tensor looped = adjacency.clone().fill_diagonal_(1);
    const Tensor scale = looped.sum(1).rsqrt().diag();
    return at::linear(scale.mm(looped).mm(scale).mm(x), w.at("weight"), w.at("bias"));
  });
}

TEST(Layers, SageMatchesItsDenseFormula) {
  expect_formula<Sage>({}, [](const Tensor& adjacency, const Tensor& x, const TensorMap& w) {
    const Tensor mean = adjacency.mm(x) / adjacency.sum(1, true).clamp_min(1);
    return at::linear(x, w.at("self.weight"), w.at("self.bias")) + at::linear(mean, w.at("neighbors.weight"));
  });
}

TEST(Layers, GinMatchesItsDenseFormula) {
  for (const bool trained : {false, true}) {
    expect_formula<Gin>({.eps = 0.25, .train_eps = trained},
                        [&](const Tensor& adjacency, const Tensor& x, const TensorMap& w) {
                          const Tensor sum = (trained ? (1 + w.at("eps")) * x : 1.25 * x) + adjacency.mm(x);
                          return at::linear(at::linear(sum, w.at("mlp.0.weight"), w.at("mlp.0.bias")).relu(),
                                            w.at("mlp.2.weight"), w.at("mlp.2.bias"));
                        });
  }
}

TEST(Layers, GcnGivesEachNodeOneLoop) {
  Gcn layer({.in = 1, .out = 1}, {.bias = false});
  load_weights(layer, {{"weight", at::ones({1, 1})}});
  const Tensor y = layer.forward(graph_of(2, {{0, 1}, {1, 0}, {0, 0}}), at::tensor({1.0F, 3.0F}).view({2, 1}));
  EXPECT_LT(relative_error(y, at::full({2, 1}, 2.0)), 1e-6);
}

TEST(Layers, GcnKeepsNothingOfAnEarlierGraph) {
  Gcn used({.in = 2, .out = 2}, {});
  Gcn fresh({.in = 2, .out = 2}, {});
  load_weights(fresh, weights_of(used));
  used.forward(random_graph(5, 9, 0), at::randn({5, 2}));
  const Tensor x = at::randn({3, 2});
  EXPECT_TRUE(used.forward(random_graph(3, 4, 1), x).equal(fresh.forward(random_graph(3, 4, 1), x)));
}

TEST(Layers, NormsUseTheRightAxis) {
  const Tensor x = at::randn({6, 4}) * 3 + 1;
  const auto standardised = [&](int64_t axis) {
    return (x - x.mean(axis, true)) / (x.var(axis, false, true) + 1e-5).sqrt();
  };
  Context context;
  EXPECT_LT(relative_error(LayerNorm(4).forward({}, {x}, context).node, standardised(1)), 1e-5);
  EXPECT_LT(relative_error(BatchNorm(4).forward({}, {x}, context).node, standardised(0)), 1e-5);
}

TEST(Layers, BatchNormOnASingleRowLeavesItsStatistics) {
  BatchNorm norm(2);
  Context context;
  const Tensor x = at::tensor({3.0F, 4.0F}).view({1, 2}).requires_grad_();
  norm.forward({}, {x}, context).node.sum().backward();
  EXPECT_TRUE(x.grad().isfinite().all().item<bool>());
  EXPECT_THAT(values_of(weights_of(norm).at("running_mean")), ElementsAre(0, 0));
  EXPECT_THAT(values_of(weights_of(norm).at("running_var")), ElementsAre(1, 1));
}

TEST(Layers, AnLstmGivesANodeTheSameOutputBesideOneOfHigherDegree) {
  Sage layer({.in = 3, .out = 2}, {Sage::Reduction::lstm});
  const Tensor x = at::randn({6, 3});
  const Tensor alone = layer.forward(graph_of(6, {{1, 0}}), x);
  EXPECT_LT(relative_error(layer.forward(graph_of(6, {{1, 0}, {1, 5}, {2, 5}, {3, 5}, {4, 5}}), x)[0], alone[0]), 1e-6);
}

TEST(Layers, RgcnPassesOverAnEdgeWhoseTypeIsBlank) {
  const auto typed = [](const std::vector<std::pair<int64_t, int64_t>>& edges, const std::vector<int32_t>& types) {
    return graph_of(3, edges, {.edge = {{attribute::type, to_tensor(types)}}});
  };
  const Tensor x = at::randn({3, 2});
  for (const Rgcn::Options& options : {Rgcn::Options{}, {.bases = 1}}) {
    Rgcn layer({.in = 2, .out = 2, .relations = 2}, options);
    EXPECT_TRUE(layer.forward(typed({{0, 2}, {1, 2}}, {0, -1}), x).equal(layer.forward(typed({{0, 2}}, {0}), x)));
  }
}

TEST(Layers, GatAndTheEdgeConditionedLayerStoreNoVectorOrMatrixForEachEdge) {
  const Graph graph = random_graph(1000, 100'000, 0);
  const auto peak = [&](Stage&& layer, const State& state) {
    DeviceMemory& memory = *memory_of(at::kCPU);
    const int64_t before = memory.used();
    memory.take_peak_used();
    Context context;
    layer.forward(graph, state, context).node.sum().backward();
    return memory.take_peak_used() - before;
  };
  const Tensor x = at::randn({1000, 64}).requires_grad_();
  EXPECT_LT(peak(Gat({.in = 64, .out = 512}, {.heads = 8}), {x}), 205'000'000 / 5);
  EXPECT_LT(peak(EdgeConditioned({.in = 64, .out = 64, .edge = 4}, {}), {x, at::randn({100'000, 4})}),
            100'000L * 64 * 64 * 4 / 30);
}

}  // namespace
}  // namespace graphfit::test
