// A trainer with a step of its own, which keeps the budget: see label_mixer.h.
//
//     build/example_noisy_labels examples/noisy_labels.yaml [key=value ...]
//
// Beside each column T of data.target, the nodes have a column T_pseudo. Outside the training split, T must be clean.

#include <iostream>

#include "label_mixer.h"

namespace gf = graphfit;

namespace {

/// Several numbers for each row are what regression has, so the labels go through as that. Returns the class counts.
std::vector<int64_t> number_the_classes(gf::Dataset& dataset, const std::vector<std::string>& targets) {
  gf::Attributes attributes = dataset.graph.attributes();
  std::vector<int64_t> counts;
  for (const std::string& target : targets) {
    std::map<std::string, double> numbers;
    for (gf::Column& column : dataset.columns) {
      if (column.level != gf::Level::node || (column.name != target && column.name != target + "_pseudo")) continue;
      std::vector<double> of_code{NAN};
      for (const std::string& name : column.categories)
        of_code.push_back(numbers.try_emplace(name, static_cast<double>(numbers.size())).first->second);
      attributes.node[column.name] = torch::tensor(of_code).index_select(0, dataset.values(column) + 1).unsqueeze(1);
      column = {column.name};
    }
    counts.push_back(std::ssize(numbers));
  }
  dataset.graph = dataset.graph.with_attributes(attributes);
  return counts;
}

std::pair<gf::PreparedData, std::vector<int64_t>> load(const gf::Config& config) {
  gf::DataOptions options = config.data;
  for (const std::string& target : config.data.target) options.target.push_back(target + "_pseudo");
  for (const std::string& column : options.target) options.types[column] = gf::ColumnType::categorical;
  gf::Dataset dataset = gf::load_dataset(options);
  const std::vector<int64_t> classes = number_the_classes(dataset, config.data.target);
  for (const std::string& column : options.target) options.types[column] = gf::ColumnType::numeric;
  gf::PreparedData data = gf::prepare(dataset, options, gf::Task::node_regression, config.seed[0]);
  if (data.train->count() == 0 || data.val->count() == 0)
    throw gf::InputError("the training and the validation split each need a labelled node. Check data.split.");
  data.shape.outputs = std::reduce(classes.begin(), classes.end());
  data.shape.output_means = data.shape.output_deviations = {};
  return {data, classes};
}

void print_accuracy(LabelMixer& mixer, const gf::Loader& loader, const std::vector<int64_t>& classes,
                    const std::vector<std::string>& targets) {
  std::vector<gf::Accuracy> accuracies(targets.size());
  for (const gf::Step& step : loader.epoch(0)) {
    mixer.executor().infer(step, [&](const torch::Tensor& outputs, const gf::Pack& pack) {
      const std::vector<torch::Tensor> logits = outputs.cpu().split_with_sizes(classes, 1);
      for (int64_t i = 0; i < std::ssize(targets); ++i) {
        const torch::Tensor labels = pack.cpu_targets().select(1, i);
        accuracies[i].update(logits[i].index({~labels.isnan()}), labels.index({~labels.isnan()}).to(torch::kLong));
      }
    });
  }
  for (size_t i = 0; i < targets.size(); ++i)
    std::cout << "test_accuracy_" << targets[i] << ' ' << accuracies[i].value() << '\n';
}

}  // namespace

int main(int argc, char** argv) try {
  constexpr double lookahead = 0.01;
  constexpr double rate_of_weights = 0.02;
  if (argc < 2) throw gf::InputError("usage: example_noisy_labels CONFIG [key=value ...]");
  gf::install_arena();
  const gf::Config config = gf::load_config(argv[1], {argv + 2, argv + argc});
  const uint64_t seed = config.seed[0];
  const auto [data, classes] = load(config);

  const auto model = std::make_shared<gf::Model>(config.model, data.shape, seed);
  model->to(gf::choose_device(config.device));
  LabelMixer mixer(model, classes, seed);
  const auto optimizer = config.optimizer.make(*model);
  const torch::Tensor learnt = mixer.weights().detach().requires_grad_();  // the same numbers
  gf::Adam weight_optimizer(gf::TensorMap{{"weights", learnt}}, {.lr = rate_of_weights});

  gf::Budget budget(mixer.executor(),
                    {.training = {data.train, data.val}, .evaluation = {data.test}, .batch = config.batch},
                    config.memory);
  model->encode_frozen(data.graph);
  const auto shuffled = [&](const std::shared_ptr<const gf::Examples>& examples, uint64_t own_seed) {
    gf::BatchOptions batch = config.batch;
    batch.prefetch = false;  // two loaders take turns, and the budget has room for one pack that waits
    return gf::Loader(examples, std::make_shared<gf::ShuffleSampler>(examples->count()), batch, own_seed,
                      budget.training());
  };
  const gf::Loader noisy = shuffled(data.train, seed);
  const gf::Loader clean = shuffled(data.val, seed + 1);

  int64_t steps = 0;
  for (int64_t epoch = 1; epoch <= config.train.epochs; ++epoch) {
    const gf::Epoch noisy_steps = noisy.epoch(epoch);
    const gf::Epoch clean_steps = clean.epoch(epoch);
    double loss = 0;
    for (int64_t i = 0; i < noisy_steps.size(); ++i) {
      learnt.mutable_grad() = mixer.meta_gradient(noisy_steps[i], clean_steps[i % clean_steps.size()], lookahead);
      weight_optimizer.step();
      mixer.weights().clamp_(0, 1);
      loss += mixer.accumulate(noisy_steps[i]) / static_cast<double>(noisy_steps.size());
      optimizer->set_progress(static_cast<double>(++steps) / static_cast<double>(noisy_steps.size()));
      optimizer->step();
    }
    std::cerr << "epoch " << epoch << " loss " << loss << '\n';
  }

  for (int64_t i = 0; i < std::ssize(classes); ++i)
    std::cout << "pseudo_weight_" << config.data.target[i] << ' ' << mixer.weights()[i].item<double>() << '\n';
  if (data.test->count() > 0)
    print_accuracy(mixer, {data.test, nullptr, config.batch, 0, budget.evaluation()}, classes, config.data.target);
  std::cout << "steps " << steps << "\npeak_bytes " << budget.take_peak() << '\n';
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
