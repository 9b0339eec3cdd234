#include "support/checks.h"
#include "support/files.h"
#include "support/graphs.h"

namespace graphfit::test {
namespace {

Tensor step_gradient(const ModelOptions& options, const DataShape& shape, const Step& step, at::ScalarType dtype,
                     at::Device device = at::kCPU) {
  const auto model = std::make_shared<Model>(options, shape);
  model->to(device, dtype);
  Executor(model, CrossEntropyLoss(), 7).accumulate(step);
  return flat_gradient(*model);
}

void expect_same_gradient(const ModelOptions& options, const DataShape& shape, const Step& split, const Step& whole) {
  ASSERT_GT(split.num_packs(), 1);
  ASSERT_EQ(whole.num_packs(), 1);
  for (const auto& [dtype, tolerance] : {std::pair(at::kDouble, 1e-9), {at::kFloat, 1e-3}}) {
    const double error =
        relative_error(step_gradient(options, shape, split, dtype), step_gradient(options, shape, whole, dtype));
    EXPECT_LT(error, tolerance);
    ::testing::Test::RecordProperty(fmt::format("error_{}", c10::toString(dtype)), fmt::to_string(error));
  }
}

/// One step that draws 12 graphs with replacement, whole and split.
struct UnevenStep {
  explicit UnevenStep(Task task = Task::graph_classification)
      : data(
            prepare(collection_of({{30, 90}, {1, 0}, {12, 40}, {0, 0}, {25, 20}, {7, 30}}),
                    {.split = SplitOptions{1, 0, 0}, .target = {task == Task::graph_classification ? "label" : "kind"}},
                    task)) {}
  Step step(std::optional<int64_t> max_nodes) const {
    const auto sampler = std::make_shared<WeightedSampler>(std::vector<double>(data.train->count(), 1), true, 12);
    return Loader(data.train, sampler, {.max_nodes = max_nodes}).epoch(2)[0];
  }
  PreparedData data;
};

class EveryLayer : public ::testing::TestWithParam<std::string> {};
INSTANTIATE_TEST_SUITE_P(, EveryLayer, ::testing::ValuesIn(test_registry().names(Stage::kind_name)),
                         [](const auto& layer) { return layer.param; });

TEST_P(EveryLayer, GivesTheSameGradientSplitOrWhole) {
  for (const Task task : {Task::graph_classification, Task::node_classification}) {
    const UnevenStep uneven(task);
    for (const Recipe<Readout>& pooling : builtins().all<Readout>()) {
      ModelOptions options = model_of(GetParam(), 8, 2, Norm::layer, 0.3);
      options.readout = pooling;
      options.residual = true;
      options.embedding = 8;
      expect_same_gradient(options, uneven.data.shape, uneven.step(32), uneven.step({}));
    }
  }
}

TEST_P(EveryLayer, GivesTheCpuGradientOnAGpu) {
  SKIP_WITHOUT_GPU();
  const UnevenStep uneven;
  ModelOptions options = model_of(GetParam(), 8, 2, Norm::graph, 0.3);
  options.embedding = 8;
  options.readout = recipe<Set2SetReadout>("set2set");
  EXPECT_LT(
      relative_error(step_gradient(options, uneven.data.shape, uneven.step(32), at::kDouble, at::Device(at::kCUDA, 0)),
                     step_gradient(options, uneven.data.shape, uneven.step(32), at::kDouble)),
      1e-9);
}

TEST(Exactness, TheExecutorGivesAutogradsGradientOfTheMeanLoss) {
  const UnevenStep uneven;
  const ModelOptions options = model_of("gin", 8, 2, Norm::layer, 0.3);
  Model model(options, uneven.data.shape);
  model.to(at::kDouble);
  const Step whole = uneven.step({});
  const Pack pack = whole.pack(0);
  Context context{7, whole.number()};
  at::cross_entropy_loss(model.forward(pack.graph, context), pack.targets).backward();
  EXPECT_LT(
      relative_error(step_gradient(options, uneven.data.shape, uneven.step(32), at::kDouble), flat_gradient(model)),
      1e-12);
}

TEST(Exactness, AStepsLossIsNotTheMeanOfItsPacksMeans) {
  const PreparedData data = all_for_training(collection_of({{3, 0}, {1, 0}, {1, 0}, {1, 0}}));
  const auto model = std::make_shared<Model>(ModelOptions{}, data.shape);
  const Tensor bias = weights_of(*model).at("head.linear.bias");
  bias.detach().zero_();
  Executor executor(model, [&](const Tensor& /*outputs*/, const Pack& pack) {
    const Tensor targets = pack.graph.num_graphs() == 1 ? at::full({1}, 2.0) : at::zeros({3});
    return LossSum{(bias[0] - targets).square().sum(), static_cast<double>(targets.numel())};
  });
  const Step step = Loader(data.train, nullptr, {.max_nodes = 3}).epoch(1)[0];
  for (int repeat = 0; repeat < 2; ++repeat) {  // the second gradient replaces the first
    EXPECT_EQ(executor.accumulate(step).loss, 1);
    EXPECT_THAT(values_of(bias.grad()), ElementsAre(-1, 0));
  }
}

TEST(Exactness, OnDdNoPackBreaksACapIn20EpochsAndASplitStepHasTheSameGradient) {
  SKIP_WITHOUT_DATA("tu/DD.zip");
  const Config config =
      load_config(source_path("configs/dd_gin.yaml"), {"data.path=" + public_data("tu/DD.zip").string()});
  const Dataset dataset = load_dataset(config.data);
  const PreparedData data = prepare(dataset, config.data, config.task);
  const auto sampler = config.sampler.make({dataset, *data.train});
  const Loader capped(data.train, sampler, config.batch);
  for (int64_t epoch = 1; epoch <= 20; ++epoch) {
    for (const Step& step : capped.epoch(epoch)) {
      for (int64_t i = 0; i < step.num_packs(); ++i) {
        const Graph graph = step.pack(i).graph;
        ASSERT_LE(graph.num_nodes(), 6000);
        ASSERT_LE(graph.num_edges(), 40000);
      }
    }
  }
  ASSERT_GT(config.model.dropout, 0);
  expect_same_gradient(config.model, data.shape, capped.epoch(1)[0], Loader(data.train, sampler, {}).epoch(1)[0]);
}

}  // namespace
}  // namespace graphfit::test
