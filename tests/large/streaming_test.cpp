#include "batching/planned_step.h"
#include "graphfit/testing/check_layer.h"
#include "large/large.h"
#include "sequences/sequences.h"

namespace graphfit::test {
namespace {

void expect_streaming_changes_nothing(const ModelOptions& options, const PreparedData& data) {
  const Step streamed = first_step(data.train, {.max_edges = 30, .oversize = Oversize::stream});
  const Stepped actual(options, data, streamed);
  const Stepped whole(options, data, first_step(data.train));
  actual.expect_same_as(whole);
  EXPECT_TRUE(PlannedStep(streamed).streams(0));
  for (const PackReport& pack : actual.result.packs) EXPECT_LE(pack.size.edges, 30);
  if (streamed.num_packs() == 1) {
    EXPECT_LT(relative_error(actual.outputs, whole.outputs), 1e-9);
  }
}

class StreamedLayer : public ::testing::TestWithParam<std::string> {};
INSTANTIATE_TEST_SUITE_P(, StreamedLayer, ::testing::ValuesIn(test_registry().names(Stage::kind_name)),
                         [](const auto& layer) { return layer.param; });

TEST_P(StreamedLayer, HasTheWholeGraphsGradientOrSaysWhyNot) {
  const PreparedData data = prepare(lone_dataset(), {}, Task::node_classification);
  for (const Norm norm : {Norm::none, Norm::batch, Norm::graph}) {
    ModelOptions options = model_of(GetParam(), 8, 2, norm, 0.3);
    options.input_dropout = norm == Norm::batch ? 0.2 : 0;
    options.residual = norm != Norm::graph;
    options.virtual_node = norm == Norm::graph;
    options.jumping_knowledge = norm == Norm::batch ? JumpingKnowledge::concat : JumpingKnowledge::none;
    if (GetParam() == "gcnii") options.embedding = 8;
    if (GetParam() != "gps") {
      expect_streaming_changes_nothing(options, data);
    } else {
      EXPECT_THAT(error_of<DoesNotFit>([&] { Stepped(options, data, first_step(data.train, {.max_edges = 30})); }),
                  Mentions("cannot be streamed", "layer0.attention reads all nodes"));
    }
  }
}

TEST(Streaming, KeepsAttentionDropoutAndALastLayerWithNoHead) {
  const PreparedData data = prepare(lone_dataset(), {}, Task::node_classification);
  expect_streaming_changes_nothing({.layers = {{recipe<Gat>("gat", {.heads = 2, .dropout = 0.4}), 8},
                                               {recipe<GraphTransformer>("transformer", {.dropout = 0.4}), 8},
                                               {recipe<Gcn>("gcn")}}},
                                   data);
}

TEST(Streaming, ScoresEdgesAndLinks) {
  for (const Task task : {Task::edge_classification, Task::link_prediction, Task::node_regression})
    expect_streaming_changes_nothing(model_of("sage", 8, 2, Norm::batch, 0.3), prepare(lone_dataset(), {}, task));
}

TEST(Streaming, TakesTheOversizedGraphsOfACollectionBesideWholeOnes) {
  const Dataset dataset = collection_of({{40, 120}, {5, 8}, {30, 70}, {3, 2}, {0, 0}});
  for (const Recipe<Readout>& pooling : builtins().all<Readout>()) {
    for (const Norm norm : {Norm::batch, Norm::graph}) {
      ModelOptions options = model_of("gin", 8, 2, norm, 0.3);
      options.readout = pooling;
      options.virtual_node = true;
      if (pooling.name() != "set2set") expect_streaming_changes_nothing(options, all_for_training(dataset));
    }
  }
  expect_streaming_changes_nothing(
      model_of("gine", 8, 2, Norm::batch),
      prepare(dataset, {.split = SplitOptions{1, 0, 0}, .target = {"kind"}}, Task::node_classification));
}

TEST(Streaming, TakesEncodersAndADecoder) {
  std::string nodes = "id,text,label\n";
  std::string edges = "source,target\n";
  for (int node = 0; node < 40; ++node) {
    nodes += fmt::format("{},{},{}\n", node, std::string(node % 7 + 1, static_cast<char>('a' + node % 3)),
                         std::string(node % 4 + 1, 'x'));
    edges += fmt::format("{},{}\n", node, (node * 7 + 1) % 40);
  }
  const Scratch folder(Files{{"nodes.csv", nodes}, {"edges.csv", edges}});
  const auto gradient = [&](const std::string& cap) {
    return first_gradient(Trainer(job_in(folder, R"(
device: cpu
data: {path: .}
task: node_to_sequence
model: {encoder: {type: gru, input: text, tokens: chars, dropout: 0.2}, layers: [{type: sage, width: 8}], decoder: {tokens: chars, dropout: 0.2}}
train: {precision: float64})",
                                         {"batch.max_nodes=" + cap})));
  };
  const Warnings warnings;
  EXPECT_LT(relative_error(gradient("12"), gradient("null")), 1e-9);
  EXPECT_THAT(warnings.text(), Not(HasSubstr("generator")));
}

TEST(Streaming, ANodeThatBreaksACapAloneIsRefused) {
  const PreparedData data = prepare(lone_dataset(), {}, Task::node_classification);
  EXPECT_THAT(
      error_of<DoesNotFit>([&] { Stepped(model_of("gcn", 8, 1), data, first_step(data.train, {.max_edges = 5})); }),
      HasSubstr("Raise batch.max_edges to at least"));
}

/// It forgets that a block has more sources than targets.
class WholeGraphsOnly : public NodeLayer {
 public:
  explicit WholeGraphsOnly(const Dims& dims) : linear_(register_module("linear", Linear(dims.in, dims.out))) {}
  using NodeLayer::forward;
  Tensor forward(const Graph& graph, const Tensor& x) override { return linear_(x + spmm(graph, x)); }

 private:
  Linear linear_;
};

TEST(Streaming, ALayerThatFailsOnBlocksTrainsWholeAndIsNamedWhenThatDoesNotFit) {
  Config config{.device = "cpu", .model = {.layers = {{recipe<WholeGraphsOnly>("own"), 256}}}, .train = {.epochs = 1}};
  EXPECT_TRUE(Trainer(config, lone_dataset(5000, 20000)).fit().exact);
  config.memory.budget = "6MiB";
  EXPECT_THAT(error_of<DoesNotFit>([&] { Trainer(config, lone_dataset(5000, 20000)); }),
              Mentions("layer0 fails on a block", "target_rows", "Raise memory.budget"));
  EXPECT_THAT(testing::check_layer(recipe<WholeGraphsOnly>("own")), ElementsAre(HasSubstr("on a block")));
}

TEST(Streaming, GivesTheCpuGradientOnAGpu) {
  SKIP_WITHOUT_GPU();
  const PreparedData data = prepare(lone_dataset(), {}, Task::node_classification);
  const ModelOptions options = model_of("gat", 8, 2, Norm::batch, 0.3);
  Stepped(options, data, first_step(data.train, {.max_edges = 30}), at::kDouble, at::Device(at::kCUDA, 0))
      .expect_same_as(Stepped(options, data, first_step(data.train)));
}

TEST(Streaming, ThePlannerTurnsItOnAndSpillsOnlyWhatDoesNotFit) {
  const Scratch folder;
  convert(lone_dataset(20000, 100000), folder / "data");
  Config config = job_in(folder, R"(
device: cpu
data: {path: data, features: [x]}
task: node_classification
model: {layers: [{type: gcn, width: 64, repeat: 4}, {type: gcn}], norm: batch, dropout: 0.5}
train: {epochs: 2})");
  const Plan roomy = plan(config);
  EXPECT_FALSE(roomy.streaming);
  EXPECT_LT(roomy.min_budget_bytes * 10, roomy.predicted_peak_bytes);
  const std::vector<double> whole = values_of(first_gradient(Trainer(config)));
  for (const int64_t budget : {roomy.min_budget_bytes, roomy.predicted_peak_bytes / 2}) {
    config.memory.budget = budget;
    const Plan tight = plan(config);
    EXPECT_EQ(tight.min_budget_bytes, roomy.min_budget_bytes);
    EXPECT_GT(tight.streaming.value().off_device_bytes, 0);
    EXPECT_LE(tight.predicted_peak_bytes, budget);
    Trainer trainer(config);
    const StepResult result = trainer.executor().accumulate(trainer.loader().epoch(1)[0]);
    EXPECT_EQ(result.retries, 0);
    const std::vector<double> gradient = values_of(flat_gradient(trainer.model()));
    const Summary summary = trainer.fit();
    EXPECT_LT(relative_error(to_tensor(gradient), to_tensor(whole)), 1e-3);
    EXPECT_LE(summary.peak_bytes, budget);
    EXPECT_TRUE(summary.exact);
  }
  config.memory.budget = roomy.min_budget_bytes * 9 / 10;
  EXPECT_THAT(error_of<DoesNotFit>([&] { Trainer{config}; }), HasSubstr("Raise memory.budget"));
}

TEST(BatchNormOverPacks, OnNci1FourPacksHaveTheGradientAndStatisticsOfOne) {
  SKIP_WITHOUT_DATA("tu/NCI1.zip");
  const PreparedData data = prepare(read_dataset(public_data("tu/NCI1.zip")), {}, Task::graph_classification);
  const Step whole = first_step(data.train);
  const Step split = first_step(data.train, {.max_nodes = whole.size().nodes / 4 + 20});
  ASSERT_EQ(split.num_packs(), 4);
  for (const auto& [dtype, tolerance] : {std::pair(at::kDouble, 1e-9), {at::kFloat, 1e-3}}) {
    const ModelOptions options = model_of("gin", 64, 5, Norm::batch, 0.2);
    const Stepped actual(options, data, split, dtype);
    const Stepped expected(options, data, whole, dtype);
    actual.expect_same_as(expected, tolerance);
    std::cout << dtype << ": gradient " << relative_error(actual.gradient, expected.gradient) << ", statistics "
              << relative_error(actual.buffers, expected.buffers) << '\n';
  }
}

TEST(Streaming, DdTrainsInLessThanItsLargestGraphNeedsAndSkipsNothing) {
  SKIP_WITHOUT_DATA("tu/DD.zip");
  Config config =
      load_config(source_path("configs/dd_gin.yaml"), {"data.path=" + public_data("tu/DD.zip").string(), "device=cpu",
                                                       "train.epochs=1", "sampler=shuffle", "memory.budget=14MiB"});
  EXPECT_THAT(error_of<DoesNotFit>([&] { Trainer{config}; }), HasSubstr("set batch.oversize to stream"));
  config.batch.oversize = Oversize::stream;
  struct Counter : Observer {
    void on_step(const Trainer& /*trainer*/, const StepReport& report) override {
      const StepResult& result = report.result;
      graphs += result.weight;
      retries += result.retries;
    }
    double graphs = 0;
    int64_t retries = 0;
  } counter;
  Trainer trainer(config);
  const Summary summary = trainer.fit({&counter});
  EXPECT_EQ(counter.graphs, trainer.data().train->count());
  EXPECT_EQ(counter.retries, 0);
  EXPECT_LE(summary.peak_bytes, 14 << 20);
  EXPECT_TRUE(summary.exact);
}

}  // namespace
}  // namespace graphfit::test
