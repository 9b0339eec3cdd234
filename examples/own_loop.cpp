// A training loop of your own, with no config. The loader keeps the caps and the budget, and the executor gives each
// step's exact gradient however it was split.

#include <graphfit/graphfit.h>

#include <iostream>

namespace gf = graphfit;

int main() try {
  gf::install_arena();
  const gf::Dataset dataset = gf::MixingGenerator({.graphs = 1000}).generate();  // or gf::read_dataset(path)
  const gf::PreparedData data = gf::prepare(dataset, {}, gf::Task::graph_classification);

  const gf::ModelOptions architecture{.layers = {{.type = gf::recipe<gf::Sage>("sage"), .width = 32, .repeat = 2}},
                                      .norm = gf::Norm::layer,
                                      .readout = gf::recipe<gf::MeanReadout>("mean")};
  const auto model = std::make_shared<gf::Model>(architecture, data.shape);
  gf::Adam optimizer(*model, {.lr = 0.003});  // a torch::optim optimizer works too

  // Any loss will do, as a sum over the pack. This one is cross-entropy with label smoothing.
  gf::Executor executor(model, [](const torch::Tensor& outputs, const gf::Pack& pack) {
    return gf::LossSum{torch::cross_entropy_loss(outputs, pack.targets, {}, torch::Reduction::Sum, -100, 0.05),
                       static_cast<double>(pack.targets.numel())};
  });

  const gf::BatchOptions batch{.size = 32, .max_edges = 10000};
  gf::Budget budget(executor, {.training = {data.train}, .evaluation = {data.test}, .batch = batch},
                    {.budget = "8MiB"});
  const auto balanced = gf::recipe<gf::WeightedSampler>("weighted").make({dataset, *data.train});
  const gf::Loader loader(data.train, balanced, batch, /*seed=*/0, budget.training());
  for (int64_t epoch = 1; epoch <= 10; ++epoch) {
    double loss = 0;
    const gf::Epoch steps = loader.epoch(epoch);
    for (const gf::Step& step : steps) {
      loss += executor.accumulate(step).loss;
      optimizer.step();
    }
    std::cout << "epoch " << epoch << " loss " << loss / static_cast<double>(steps.size()) << '\n';
  }

  const gf::Loader in_order(data.test, nullptr, batch, /*seed=*/0, budget.evaluation());
  const gf::Scores test = gf::evaluate(executor, in_order, {gf::recipe<gf::Accuracy>("accuracy")});
  std::cout << "test_accuracy " << test.of("accuracy") << "\npeak_bytes " << budget.take_peak() << '\n';
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
