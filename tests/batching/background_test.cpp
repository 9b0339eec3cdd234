// Packs that are large enough to be filled by another thread, which gives ThreadSanitizer something to watch.

#include "batching/packer.h"
#include "sequences/sequences.h"
#include "support/jobs.h"
#include "support/tables.h"

namespace graphfit::test {
namespace {

struct Losses : Observer {
  void on_step(const Trainer& /*trainer*/, const StepReport& report) override { all.push_back(report.result.loss); }
  std::vector<double> all;
};

void expect_same_without_prefetching(Config config) {
  config.train.epochs = 1;
  Losses prefetched;
  Losses waited_for;
  {
    Trainer trainer(config);
    const Epoch steps = Loader(trainer.data().train, nullptr, config.batch).epoch(0);
    ASSERT_GT(steps.size(), 2);
    ASSERT_EQ((PlannedPack{.draws = {}, .size = steps[1].size()}.background_policy()), std::launch::async);
    trainer.fit({&prefetched});
  }
  config.batch.prefetch = false;
  Trainer(config).fit({&waited_for});
  EXPECT_EQ(prefetched.all, waited_for.all);
}

TEST(InTheBackground, GraphsAreCollated) {
  expect_same_without_prefetching(parse_config(R"(
device: cpu
data: {generate: {type: mixing, graphs: 100, min_nodes: 2500, max_nodes: 2600}}
task: graph_classification
model: {layers: [{type: gcn, width: 4}]}
batch: {size: 20}
)"));
}

TEST(InTheBackground, NeighboursAreSampled) {
  const Scratch folder(rings(1, 6000));
  expect_same_without_prefetching(
      rings_job(folder, "node_classification",
                {"device=cpu", "sampler={type: neighbor, fanout: [8, 8], replacement: true}", "batch.size=1000"}));
}

TEST(InTheBackground, WindowsAreFilled) {
  constexpr int series = 30;
  const auto row = [](const std::function<std::string(int column)>& cell) {
    std::string line = cell(0);
    for (int column = 1; column < series; ++column) line += "," + cell(column);
    return line;
  };
  const auto values = [&](int time) { return row([&](int column) { return std::to_string(time * column % 97 + 1); }); };
  const std::string header = row([](int column) { return fmt::format("s{}", column); });
  const Scratch folder({{"table.csv", lines_of(header, 600, values)}, {"graph.csv", lines_of(header, series, values)}});
  expect_same_without_prefetching(job_in(folder, R"(
device: cpu
data: {path: table.csv, adjacency: graph.csv, window: 2, horizon: 1}
task: forecasting
model: {encoder: {type: gru, width: 2}}
batch: {size: 120}
)"));
}

}  // namespace
}  // namespace graphfit::test
