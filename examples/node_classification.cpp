// Node classification from a config, with no run directory, and then a use of the trained model:
//
//     build/example_node_classification examples/node_classification.yaml [key=value ...]

#include <graphfit/graphfit.h>

#include <iostream>

int main(int argc, char** argv) try {
  if (argc < 2) throw graphfit::InputError("usage: example_node_classification CONFIG [key=value ...]");
  graphfit::install_arena();  // so that memory.budget holds
  const graphfit::Config config = graphfit::load_config(argv[1], {argv + 2, argv + argc});
  const graphfit::Dataset dataset = graphfit::load_dataset(config.data);
  graphfit::Trainer trainer(config, dataset);
  for (const auto& [name, value] : trainer.fit().test) std::cout << "test_" << name << ' ' << value << '\n';

  // The model now holds the best epoch's weights. Ask it about the nodes that have no label.
  const torch::NoGradGuard no_gradients;
  graphfit::Context context;
  trainer.model().eval();
  const graphfit::PreparedData& data = trainer.data();
  const torch::Tensor predicted =
      trainer.model().forward(data.graph.to(trainer.executor().device()), context).argmax(1).cpu();
  const torch::Tensor labels = dataset.values(data.schema.targets[0].column);
  for (int64_t node = 0; node < data.graph.num_nodes(); ++node) {
    const int64_t row = data.node_rows.defined() ? data.node_rows[node].item<int64_t>() : node;
    if (labels[row].item<double>() >= 0) continue;
    std::cout << dataset.id(graphfit::Level::node, row) << " is probably "
              << data.schema.classes()[predicted[node].item<int64_t>()] << '\n';
  }
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
