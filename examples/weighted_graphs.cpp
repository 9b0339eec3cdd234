// Graph classification from a config, with an observer that shows what the weights and the caps did:
//
//     build/example_weighted_graphs examples/weighted_graphs.yaml [key=value ...]

#include <graphfit/graphfit.h>

#include <iostream>

namespace {

class DrawReport : public graphfit::Observer {
 public:
  void on_start(const graphfit::Trainer& trainer) override {
    const graphfit::Examples& examples = *trainer.data().train;
    const std::vector<std::string>& classes = trainer.data().schema.classes();
    std::vector<int> present(classes.size());
    std::vector<int> drawn(classes.size());
    for (int64_t example = 0; example < examples.count(); ++example) ++present.at(examples.label(example));
    for (const graphfit::Step& step : trainer.loader().epoch(1)) {  // planning an epoch collates nothing
      for (int64_t pack = 0; pack < step.num_packs(); ++pack) {
        for (const graphfit::Draw& draw : step.draws(pack)) ++drawn.at(examples.label(draw.example));
      }
    }
    for (size_t i = 0; i < classes.size(); ++i) {
      std::cout << classes[i] << ": " << present[i] << " training graphs, " << drawn[i] << " draws in epoch 1\n";
    }
  }
};

}  // namespace

int main(int argc, char** argv) try {
  if (argc < 2) throw graphfit::InputError("usage: example_weighted_graphs CONFIG [key=value ...]");
  graphfit::install_arena();  // so that memory.budget holds
  const graphfit::Config config = graphfit::load_config(argv[1], {argv + 2, argv + argc});
  DrawReport report;
  const graphfit::RunResult result = graphfit::train(config, {.name = "weighted_graphs", .observers = {&report}});
  for (const auto& [name, value] : result.summaries.front().test) std::cout << "test_" << name << ' ' << value << '\n';
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
