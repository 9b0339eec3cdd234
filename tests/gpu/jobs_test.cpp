// Every task, layer, encoder and way of running a step gives the CPU's losses.

#include "support/jobs.h"
#include "gpu/on_a_gpu.h"
#include "large/large.h"
#include "pretrained/tiny_bert.h"
#include "sequences/sequences.h"

namespace graphfit::test {
namespace {

class TaskOnAGpu : public EachOnAGpu {};
INSTANTIATE_TEST_SUITE_P(, TaskOnAGpu, ::testing::ValuesIn(tasks_on_rows()),
                         [](const auto& task) { return task.param; });

TEST_P(TaskOnAGpu, OfACollectionGivesTheCpuLossesWholeSplitAndStreamed) {
  const Scratch folder(rings(GetParam() == "link_prediction" ? 1 : 12, GetParam() == "link_prediction" ? 40 : 8));
  const auto packs = [&](const std::string& batch) {
    const History run = expect_cpu_losses(
        rings_job(folder, GetParam(), {"model.norm=batch", steady_adam, "model.dropout=0.2", "batch=" + batch}));
    return run.last.packs / run.last.steps;
  };
  EXPECT_EQ(packs("{size: all}"), 1);
  if (GetParam() == "link_prediction") return;  // it has one graph
  EXPECT_GT(packs("{size: 4, max_nodes: 16}"), 1);
  EXPECT_GT(packs("{size: 4, max_edges: 20, oversize: stream}"), 1);
}

TEST_P(TaskOnAGpu, OfOneGraphGivesTheCpuLossesWholeStreamedAndSampled) {
  if (GetParam().starts_with("graph")) GTEST_SKIP() << "a task on graphs needs several";
  const Scratch folder(rings(1, 40));
  const auto run = [&](std::vector<std::string> overrides) {
    overrides.insert(overrides.end(), {"model.norm=batch", steady_adam, "model.dropout=0.2"});
    return expect_cpu_losses(rings_job(folder, GetParam(), overrides)).last;
  };
  run({"batch.size=16"});
  EXPECT_LE(run({"batch.max_edges=60"}).max_pack_edges, 60);
  EXPECT_GT(run({"sampler={type: neighbor, fanout: [3, 2]}", "batch.size=16"}).steps, 1);
}

class LayerOnAGpu : public EachOnAGpu {
 protected:
  static Config job(Task task, Norm norm) {
    Config config{.task = task, .model = model_of(GetParam(), 8, 2, norm, 0.2)};
    config.model.embedding = 8;
    config.optimizer = recipe<Adam>("adam", {.eps = 1e-3});  // see steady_adam
    return config;
  }
};
INSTANTIATE_TEST_SUITE_P(, LayerOnAGpu, ::testing::ValuesIn(test_registry().names(Stage::kind_name)),
                         [](const auto& layer) { return layer.param; });

TEST_P(LayerOnAGpu, GivesTheCpuLossesWholeAndSplit) {
  const Dataset dataset = collection_of(
      {{9, 20}, {4, 3}, {12, 30}, {1, 0}, {7, 9}, {6, 6}, {5, 5}, {0, 0}, {10, 25}, {3, 8}, {8, 8}, {2, 1}});
  Config config = job(Task::graph_classification, Norm::batch);
  config.data.split = SplitOptions{0.6, 0.2, 0.2};
  config.batch.size = 4;
  expect_cpu_losses(config, dataset);
  config.batch.max_nodes = 12;
  const EpochReport split = expect_cpu_losses(config, dataset).last;
  EXPECT_GT(split.packs, split.steps);
}

TEST_P(LayerOnAGpu, GivesTheCpuLossesOnOneGraphWholeStreamedAndSampled) {
  const Dataset dataset = lone_dataset(30, 90);
  Config config = job(Task::node_classification, Norm::none);
  expect_cpu_losses(config, dataset);
  if (GetParam() == "gps") return;  // it reads all nodes
  config.batch.max_edges = 50;
  EXPECT_LE(expect_cpu_losses(config, dataset).last.max_pack_edges, 50);
  config.batch = {.size = 12};
  if (GetParam() == "linear" || GetParam() == "gated_gcn") return;  // they cannot be sampled
  config.sampler = recipe<NeighborSampler>("neighbor", {.neighbors = {{2}}});
  expect_cpu_losses(config, dataset);
}

TEST_F(OnAGpu, EveryReadoutNormAndConnectionGivesTheCpuLosses) {
  const Scratch folder(rings(12, 5));
  for (const std::string& readout : builtins().names(Readout::kind_name)) {
    SCOPED_TRACE(readout);
    expect_cpu_losses(rings_job(folder, "graph_regression", {"model.readout=" + readout, "batch.max_nodes=20"}));
  }
  for (const std::string change : {"model.norm=layer",
                                   "model.norm=graph",
                                   "model.virtual_node=true",
                                   "model.residual=true",
                                   "model.jumping_knowledge=max",
                                   "model.jumping_knowledge=concat",
                                   "model.activation=gelu",
                                   "model.input_dropout=0.3",
                                   "model.layers.0.reduce=max",
                                   "model.layers.0.reduce=lstm",
                                   "train.clip=0.01",
                                   "sampler=weighted",
                                   "loss.weights=balanced",
                                   "optimizer={type: sgd, momentum: 0.9, nesterov: true}",
                                   "optimizer={type: adamw, weight_decay: 0.1}",
                                   "optimizer=adagrad",
                                   "train.deterministic=false",
                                   "batch.prefetch=false",
                                   "batch.size=fill",
                                   "model.layers.0={type: gat, width: 8, heads: 2, dropout: 0.3}",
                                   "model.layers.0={type: gatv2, width: 8, heads: 2, dropout: 0.3, concat: false}"}) {
    SCOPED_TRACE(change);
    expect_cpu_losses(rings_job(folder, "graph_classification", {"batch.max_nodes=20", change}));
  }
  set_deterministic(true);
}

class EncoderOnAGpu : public EachOnAGpu {};
INSTANTIATE_TEST_SUITE_P(, EncoderOnAGpu,
                         ::testing::Values("type: lstm, layers: 2, bidirectional: true, dropout: 0.3", "type: gru",
                                           "type: rnn", "type: mean", "type: transformer, dropout: 0.3"));

TEST_P(EncoderOnAGpu, GivesTheCpuLossesWholeSplitStreamedAndSampled) {
  const auto run = [&](int graphs, std::vector<std::string> overrides) {
    const Scratch folder(worded_rings(graphs, 24 / graphs, 6));
    overrides.push_back("model.encoder.0={input: text, width: 8, word_dropout: 0.2, " + GetParam() + "}");
    return expect_cpu_losses(job_in(folder, worded_job, overrides)).last;
  };
  run(1, {});
  run(1, {"batch.max_edges=20"});
  run(1, {"sampler={type: neighbor, fanout: [1]}", "batch.size=10"});
  EXPECT_GT(run(12, {"batch.max_nodes=8"}).packs, 1);
}

TEST_F(OnAGpu, APretrainedEncoderGivesTheCpuLosses) {
  const Scratch folder;
  write_tiny_bert(folder);
  const ScopedVariable cache("GRAPHFIT_CACHE", folder / "cache");
  for (const std::string trained : {"none", "1", "all"}) {
    SCOPED_TRACE(trained);
    expect_cpu_losses(job_in(folder, tiny_bert_job, {"model.encoder.train=" + trained, "batch.max_nodes=24"}));
  }
}

TEST_F(OnAGpu, ForecastsAndDecodersGiveTheCpuLosses) {
  for (const char* job : {
           "{data: {generate: {type: waves, rows: 60, columns: 2}, window: 4, horizon: 2}, task: forecasting, "
           "model: {encoder: {type: lstm, width: 8}}, batch: {max_tokens: 64}}",
           "{data: {generate: {type: phrases, pairs: 30, words: 8, max_length: 5}}, task: node_to_sequence, "
           "model: {encoder: {type: gru, input: text, width: 8}, decoder: {width: 8, dropout: 0.2}}, "
           "batch: {size: 12, max_tokens: 50}}",
       })
    expect_cpu_losses(parse_config(job));
  const Scratch folder(worded_rings(10, 3, 4));
  std::string graphs = "graph,caption\n";
  for (int graph = 0; graph < 10; ++graph) graphs += fmt::format("g{},w{} w{}\n", graph, graph % 3, graph % 2);
  folder.write("graphs.csv", graphs);
  expect_cpu_losses(job_in(folder, worded_job, {"task=graph_to_sequence", "data.target=caption"}));
}

}  // namespace
}  // namespace graphfit::test
