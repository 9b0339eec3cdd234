#include "nn/stage_precision.h"

#include "batching/planned_step.h"
#include "large/large.h"
#include "nn/stage_shortcuts.h"

namespace graphfit::test {
namespace {

/// Without ReLU, whose gradient jumps where rounding moves a value across 0.
ModelOptions wide_model(const std::string& layer, Norm norm) {
  ModelOptions options = model_of(layer, 128, 2, norm, 0.25);
  options.embedding = 128;
  options.activation = Activation::none;
  return options;
}

/// The type of the nodes' features after each stage.
std::map<std::string, at::ScalarType> types_in(const Model& model, const Graph& graph) {
  const detail::StageShortcuts shortcuts(model);
  std::map<std::string, at::ScalarType> types;
  Context context;
  State state;
  for (size_t i = 0; i < model.stages().size(); ++i) {
    state = shortcuts.run(i, graph, state, context);
    types[model.stages()[i]->path()] = state.node.scalar_type();
  }
  return types;
}

void expect_near_float64_however_the_step_is_cut(at::Device device) {
  const PreparedData data = prepare(lone_dataset(), {}, Task::node_classification);
  const Step whole = first_step(data.train);
  const Step sampled = first_step(sample_neighbors(data.train, {{3, 2}}));
  const PlannedStep split = PlannedStep(sampled).repacked(0, [](const PackSize& size) { return size.graphs <= 8; });
  for (const char* layer : {"gcn", "sage", "gin"}) {
    for (const Norm norm : {Norm::none, Norm::layer, Norm::batch}) {
      SCOPED_TRACE(fmt::format("{} {}", layer, name_of(norm)));
      const ModelOptions options = wide_model(layer, norm);
      const double tolerance = layer == std::string("gin") ? 0.15 : 0.02;  // its own ReLU is always there
      const auto expect_near = [&](const Step& step, const Stepped& exact) {
        const Stepped rounded(options, data, step, at::kBFloat16, device);
        rounded.expect_same_as(exact, tolerance);
        EXPECT_LT(relative_error(rounded.outputs, exact.outputs), 0.02);
        EXPECT_EQ(rounded.outputs.scalar_type(), at::kFloat);
      };
      const Stepped of_whole(options, data, whole);
      expect_near(whole, of_whole);
      expect_near(first_step(data.train, {.max_edges = 30}), of_whole);
      const Stepped of_sampled(options, data, sampled);
      expect_near(sampled, of_sampled);
      Stepped(options, data, split, at::kBFloat16, device).expect_same_as(of_sampled, tolerance);
    }
  }
}

TEST(StagePrecision, StaysNearFloat64HoweverTheStepIsCut) { expect_near_float64_however_the_step_is_cut(at::kCPU); }

TEST(StagePrecision, StaysNearFloat64OnAGpu) {
  SKIP_WITHOUT_GPU();
  expect_near_float64_however_the_step_is_cut(gpu);
}

TEST(StagePrecision, SuitsEveryLayer) {
  const PreparedData data = prepare(lone_dataset(), {}, Task::node_classification);
  for (const std::string& layer : builtins().names(Stage::kind_name)) {
    SCOPED_TRACE(layer);
    ModelOptions options = model_of(layer, 128, 1, Norm::batch, 0.25);
    options.embedding = 128;
    options.residual = true;
    const Stepped exact(options, data, first_step(data.train), at::kFloat);
    const Stepped rounded(options, data, first_step(data.train), at::kBFloat16);
    rounded.expect_same_as(exact, 0.2);
    EXPECT_LT(relative_error(rounded.outputs, exact.outputs), 0.02);
  }
}

TEST(StagePrecision, KnowsEveryBuiltInLayerAndReadout) {
  DataShape shape = prepare(lone_dataset(), {}, Task::node_classification).shape;
  shape.output_level = Level::graph;
  const auto has_autocast = [&](ModelOptions options) {
    options.embedding = 8;
    Model model(options, shape);
    model.set_bfloat16(true);
    return detail::StagePrecision(model).has_autocast();
  };
  for (const std::string& layer : builtins().names(Stage::kind_name))
    EXPECT_EQ(has_autocast(model_of(layer, 8, 2)), layer == "gps") << layer;
  for (const std::string& readout : builtins().names(Readout::kind_name)) {
    ModelOptions options = model_of("gin", 8, 2, Norm::none);
    options.readout = builtins().find<Readout>(readout);
    EXPECT_FALSE(has_autocast(options)) << readout;
  }
}

TEST(StagePrecision, KeepsRowsInBfloat16OnlyForStagesThatTakeThem) {
  struct OwnGcn final : Gcn {
    using Gcn::Gcn;
  };
  const PreparedData data = prepare(lone_dataset(), {}, Task::node_classification);
  const Graph graph = first_step(data.train).pack(0).graph;
  ModelOptions options = model_of("gcn", 128, 2, Norm::batch);
  Model plain(options, data.shape);
  EXPECT_EQ(types_in(plain, graph).at("norm0"), at::kFloat);
  plain.set_bfloat16(true);
  EXPECT_EQ(types_in(plain, graph).at("norm0"), at::kBFloat16);
  EXPECT_EQ(types_in(plain, graph).at("norm1"), at::kFloat) << "a head follows";
  EXPECT_FALSE(detail::StagePrecision(plain).has_autocast());

  options.layers.push_back({recipe<OwnGcn>("own"), 128});
  Model extended(options, data.shape);
  extended.set_bfloat16(true);
  EXPECT_EQ(types_in(extended, graph).at("norm1"), at::kFloat);
  EXPECT_TRUE(detail::StagePrecision(extended).has_autocast());
}

}  // namespace
}  // namespace graphfit::test
