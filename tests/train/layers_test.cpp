#include "ops/backends.h"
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
    const Tensor actual = run(layer.forward(graph, x));
    EXPECT_LT(relative_error(actual, run(formula(dense_adjacency(graph), x, weights_of(layer)))), 1e-12);
  }
}

std::vector<std::string> stage_paths(const Model& model) {
  std::vector<std::string> paths;
  for (const auto& stage : model.stages()) paths.push_back(stage->path());
  return paths;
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

TEST(Models, AreFlatListsOfNamedStages) {
  ModelOptions options = model_of("gcn", 4, 2, Norm::layer, 0.5);
  options.residual = true;
  EXPECT_THAT(stage_paths(Model(options, {.output_level = Level::graph})),
              ElementsAre("input", "input_dropout", "layer0", "norm0", "relu0", "dropout0", "skip1", "layer1", "norm1",
                          "relu1", "dropout1", "residual1", "readout", "head"));
  options.layers = {{recipe<Gcn>("gcn")}};
  EXPECT_THAT(stage_paths(Model(options, {})), ElementsAre("input", "input_dropout", "layer0"));
  EXPECT_THAT(stage_paths(Model({}, {})), ElementsAre("input", "head"));
}

TEST(Models, ExpandCategoriesOneHotBesideTheNumbers) {
  const Graph graph = graph_of(2, {},
                               {.node = {{attribute::numeric, at::tensor({7.0F, 8.0F}).view({2, 1})},
                                         {attribute::categorical, at::tensor({1, 0, -1, 2}).view({2, 2})}}});
  Context context;
  const Model model({}, {.node = {1, {2, 3}}});
  EXPECT_THAT(values_of(model.stages()[0]->forward(graph, {}, context).node),
              ElementsAre(7, 0, 1, 1, 0, 0, 8, 0, 0, 0, 0, 1));
}

TEST(Models, TakeTheirWeightsFromTheSeedAndLeaveTheGlobalGenerator) {
  const auto weight = [](uint64_t seed) { return Model(model_of("gin", 4, 1), {}, seed).parameters().front(); };
  at::manual_seed(1);
  const Tensor expected = at::rand({3});
  at::manual_seed(1);
  EXPECT_TRUE(weight(5).equal(weight(5)));
  EXPECT_FALSE(weight(5).equal(weight(6)));
  EXPECT_TRUE(at::rand({3}).equal(expected));
}

TEST(Models, DropoutDependsOnSiteSeedAndStepButNotOnEarlierCalls) {
  Model model(model_of("gcn", 64, 1, Norm::none, 0.5), {});
  const auto mask = [&](size_t stage, Context context) {
    return model.stages()[stage]->forward(graph_of(4, {}), {at::ones({4, 64})}, context).node;
  };
  const Tensor first = mask(1, {1, 2});
  EXPECT_FALSE(first.equal(mask(4, {1, 2})));
  EXPECT_FALSE(first.equal(mask(1, {2, 2})));
  EXPECT_FALSE(first.equal(mask(1, {1, 3})));
  EXPECT_TRUE(first.equal(mask(1, {1, 2})));
  model.eval();
  EXPECT_TRUE(mask(1, {}).equal(at::ones({4, 64})));
}

TEST(Models, RefuseWeightsOfAnotherShape) {
  Model model(model_of("gcn", 4, 1), {});
  EXPECT_THAT(error_of([&] { load_weights(model, weights_of(Model(model_of("gcn", 5, 1), {}))); }),
              HasSubstr("in the weights, but"));
}

}  // namespace
}  // namespace graphfit::test
