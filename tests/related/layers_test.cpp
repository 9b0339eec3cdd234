// Layers over types: against PyG, and whole against streamed, sampled and split.

#include <torch/csrc/autograd/autograd.h>

#include "extending/eight_packs.h"
#include "graph/types.h"
#include "large/large.h"
#include "nn/typed/over_types.h"
#include "ops/grouped_affine.h"
#include "related/shop.h"

namespace graphfit::test {
namespace {

PreparedData prepared_shop(const Scratch& folder, bool samples) {
  DataOptions options = shop_job(folder.path(), shop_tables(false) + about_orders).data;
  options.samples_neighbors = samples;
  return prepare(load_dataset(options), options, Task::node_classification);
}

TEST(GroupedAffine, IsEachRunsOwnMapWithItsGradients) {
  at::manual_seed(0);
  const RowRuns runs{{2, 1, 5}, {0, 6, 1}, {2, 9, 700}, {3, 709, 40}};
  for (const at::ScalarType dtype : {at::kFloat, at::kDouble}) {
    const std::vector<Tensor> given{at::randn({752, 7}, dtype).requires_grad_(),
                                    at::randn({4, 5, 7}, dtype).requires_grad_(),
                                    at::randn({4, 5}, dtype).requires_grad_()};
    const Tensor expected = at::zeros({752, 5}, at::kDouble);
    for (const auto& [group, first, count] : runs) {
      expected.narrow(0, first, count)
          .copy_(at::linear(given[0].narrow(0, first, count).to(at::kDouble), given[1][group].to(at::kDouble),
                            given[2][group].to(at::kDouble)));
    }
    const Tensor actual = grouped_affine(given[0], runs, given[1], given[2]);
    const double tolerance = dtype == at::kFloat ? 1e-5 : 1e-12;
    EXPECT_LT(relative_error(actual, expected), tolerance);
    const auto own = torch::autograd::grad({actual.sin().sum()}, given);
    const auto wanted = torch::autograd::grad({expected.sin().sum()}, given);
    for (size_t i = 0; i < given.size(); ++i) EXPECT_LT(relative_error(own[i], wanted[i]), tolerance) << i;
  }
}

TEST(RelatedLayers, GivePygsOutputsAndGradientsFromTheSameWeights) {
  SKIP_WITHOUT_PYTHON();
  at::manual_seed(0);
  const Scratch folder(Shop().files());
  const PreparedData data = prepared_shop(folder, /*samples=*/false);
  const Graph& graph = data.graph;
  const std::map<std::string, std::pair<Recipe<Stage>, int64_t>> cases{
      {"sage-mean", {recipe<Sage>("sage"), 4}},
      {"sage-sum", {recipe<Sage>("sage", {Sage::Reduction::sum}), 10}},
      {"hgt-gated", {recipe<Hgt>("hgt", {.heads = 2}), 6}},
      {"hgt-narrowing", {recipe<Hgt>("hgt", {.heads = 2}), 4}},
      {"each_sage-max", {recipe<Sage>("sage", {Sage::Reduction::max}), 4}},
      {"each_gin-plain", {recipe<Gin>("gin"), 4}}};
  std::map<std::string, TensorMap> ours;
  for (const auto& [name, layer] : cases) {
    const Dims dims{.in = 6, .out = layer.second, .relations = data.shape.relations, .types = data.shape.types};
    const auto stage = over_types(layer.first, layer.first.make(dims), dims);
    TensorMap leaves = parameters_of(*stage);
    for (const auto& [own, tensor] : leaves) tensor.detach().add_(at::randn_like(tensor), 0.1);
    const Tensor x = leaves["input.node"] = at::randn({graph.num_nodes(), 6}).requires_grad_();
    TensorMap written{{"graph.edges", at::stack({graph.incoming().indices, graph.edge_targets()}).to(at::kLong)},
                      {"graph.types", graph.attribute(Level::edge, attribute::type).to(at::kLong)},
                      {"graph.node_types", graph.attribute(Level::node, attribute::node_type).to(at::kLong)},
                      {"graph.out", at::tensor(dims.out)}};
    written.insert(leaves.begin(), leaves.end());
    save_safetensors(folder / (name + ".case"), written);

    Context context;
    const Tensor outputs = stage->forward(graph, {x}, context).node;
    outputs.sin().sum().backward();
    ours[name]["outputs"] = outputs.detach();
    for (const auto& [own, tensor] : leaves) ours[name][own] = tensor.grad();
  }
  const Outcome python =
      run_program("python", {"-B", source_path("tests/references/pyg_types.py"), folder.path()}, folder.path());
  ASSERT_EQ(python.status, 0) << python.err;

  double worst = 0;
  for (const auto& [name, results] : ours) {
    const TensorMap theirs = load_safetensors(folder / (name + ".expected"));
    ASSERT_EQ(theirs.size(), results.size()) << name;
    for (const auto& [part, expected] : theirs)
      worst = std::max(
          worst, (results.at(part) - expected).norm().item<double>() / std::max(expected.norm().item<double>(), 1.0));
    EXPECT_LT(worst, 1e-4) << name;
  }
  RecordProperty("worst_error", fmt::to_string(worst));
}

/// The others need edge features, or all nodes at once.
std::vector<std::string> layers_for_tables() {
  std::vector<std::string> names = test_registry().names(Stage::kind_name);
  std::erase_if(names, [](const std::string& name) {
    return name == "gine" || name == "edge_conditioned" || name == "gated_gcn" || name == "gps";
  });
  return names;
}

class RelatedLayer : public ::testing::TestWithParam<std::string> {
 protected:
  ModelOptions model(Norm norm, double dropout) const {
    std::vector<std::string> overrides{"model.layers.0.type=" + GetParam()};
    if (GetParam() == "appnp") overrides.emplace_back("model.layers.0.hops=2");
    if (GetParam() == "gat" || GetParam() == "simple_hgn")
      overrides.push_back(fmt::format("model.layers.0.dropout={}", dropout));
    ModelOptions options = shop_job(folder.path(), shop_tables(), overrides).model;
    options.norm = norm;
    options.dropout = dropout;
    return options;
  }

  Scratch folder{Shop().files()};
};
INSTANTIATE_TEST_SUITE_P(, RelatedLayer, ::testing::ValuesIn(layers_for_tables()),
                         [](const auto& layer) { return layer.param; });

TEST_P(RelatedLayer, StreamsToTheSameGradient) {
  const PreparedData data = prepared_shop(folder, /*samples=*/false);
  for (const Norm norm : {Norm::layer, Norm::batch}) {
    const Stepped whole(model(norm, 0.2), data, first_step(data.train));
    const Stepped streamed(model(norm, 0.2), data, first_step(data.train, {.max_edges = 150}));
    streamed.expect_same_as(whole);
    EXPECT_LT(relative_error(streamed.outputs, whole.outputs), 1e-9);
    EXPECT_GT(whole.gradient.norm().item<double>(), 0);
  }
}

TEST_P(RelatedLayer, SplitsTimedQuestionsToTheSameGradient) {
  Config config = shop_job(folder.path(), shop_tables() + about_orders, {"sampler.fanout=2"});
  config.model = model(Norm::batch, 0.2);
  if (GetParam() == "linear") config.sampler = Config().sampler;
  expect_same_in_eight_packs(Trainer(config), 64);
}

// Not those that read a source's degree: the last rows of a sample have no edges of their own.
TEST(RelatedLayers, GiveTheWholeGraphsGradientOnSamplesOfEverything) {
  const Scratch folder(Shop().files());
  const PreparedData whole = prepared_shop(folder, /*samples=*/false);
  const PreparedData sampled = prepared_shop(folder, /*samples=*/true);
  for (const char* layer : {"sage", "hgt", "simple_hgn", "gat", "gin", "rgcn", "transformer", "edge_conv"}) {
    SCOPED_TRACE(layer);
    const ModelOptions options = model_of(layer, 8, 3);
    const Stepped expected(options, whole, first_step(whole.train, {.size = 16}));
    Stepped(options, sampled, first_step(sample_neighbors(sampled.train, {{-1, -1, -1}}), {.size = 16}))
        .expect_same_as(expected);
  }
}

TEST(RelatedLayers, LeaveOutOnlyWhatCannotReachTheOutputs) {
  const Scratch folder(Shop().files());
  const PreparedData data = prepared_shop(folder, /*samples=*/false);
  const auto relations_of = [&](Norm norm) {
    const TensorMap weights = weights_of(Model(model_of("sage", 8, 2, norm), data.shape));
    return std::pair(weights.at("layer0.neighbors").size(0), weights.at("layer1.neighbors").size(0));
  };
  EXPECT_EQ(relations_of(Norm::layer), std::pair(10L, 4L));
  EXPECT_EQ(relations_of(Norm::batch), std::pair(10L, 10L));
}

TEST(RelatedLayers, RunInFloat32AndBfloat16AsInFloat64) {
  const Scratch folder(Shop().files());
  const PreparedData data = prepared_shop(folder, /*samples=*/false);
  for (const char* layer : {"sage", "hgt", "simple_hgn", "gat"}) {
    ModelOptions options = model_of(layer, 32, 2);
    options.activation = Activation::gelu;
    const Stepped exact(options, data, first_step(data.train));
    EXPECT_LT(relative_error(Stepped(options, data, first_step(data.train), at::kFloat).gradient, exact.gradient), 1e-4)
        << layer;
    EXPECT_LT(relative_error(Stepped(options, data, first_step(data.train), at::kBFloat16).gradient, exact.gradient),
              0.1)
        << layer;
  }
}

}  // namespace
}  // namespace graphfit::test
