// Trains an encoder and a decoder from a config, and then writes some of the test split greedily:
//
//     build/example_translation examples/translation.yaml [key=value ...]

#include <graphfit/graphfit.h>

#include <iostream>

int main(int argc, char** argv) try {
  if (argc < 2) throw graphfit::InputError("usage: example_translation CONFIG [key=value ...]");
  graphfit::install_arena();  // so that memory.budget holds
  graphfit::Trainer trainer(graphfit::load_config(argv[1], {argv + 2, argv + argc}));
  for (const auto& [name, value] : trainer.fit().test) std::cout << "test_" << name << ' ' << value << '\n';

  const graphfit::PreparedData& data = trainer.data();
  const graphfit::Step step = graphfit::Loader(data.test, nullptr, {.size = 5}).epoch(0)[0];
  const graphfit::Pack pack = step.pack(0).to(trainer.executor().device());
  graphfit::Context context{.wanted = pack.wanted};
  trainer.model().eval();
  const auto written = trainer.model().write(pack.graph, context, /*max_length=*/100);
  for (size_t i = 0; i < written.size(); ++i)
    std::cout << data.test->name(step.draws(0)[i].example) << ": " << data.schema.target_sequence->text_of(written[i])
              << '\n';
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
