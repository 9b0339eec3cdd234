#include <torch/csrc/autograd/autograd.h>
#include "label_mixer.h"
#include "support/checks.h"
#include "support/files.h"
#include "support/graphs.h"

namespace graphfit::test {
namespace {

TEST(NoisyLabels, TheMetaGradientFollowsDoubleBackward) {
  const std::vector<int64_t> classes{3, 2, 4, 2, 3, 5};
  constexpr double lookahead = 0.1;
  at::manual_seed(0);
  DatasetBuilder builder;
  builder.add_numeric(Level::node, "x", at::randn({120, 6}));
  builder.add_numeric(Level::node, "label", (at::rand({120, 12}) * to_tensor(classes).repeat({2})).floor());
  const Tensor sources = at::randint(120, {400}, at::kLong);
  const Tensor targets = sources.div(10, "floor") * 10 + at::randint(10, {400}, at::kLong);
  PreparedData data = prepare(std::move(builder).build(sources, targets, 120, at::arange(0, 121, 10)),
                              {.split = SplitOptions{.train = 0.5, .val = 0.5, .test = 0}}, Task::node_regression);
  data.shape.outputs = 19;
  data.shape.output_means = data.shape.output_deviations = {};
  const Step noisy = Loader(data.train, nullptr, {}).epoch(1)[0];
  const Step clean = Loader(data.val, nullptr, {}).epoch(2)[0];

  const auto model_in = [&](at::ScalarType dtype) {
    auto model = std::make_shared<Model>(model_of("sage", 16, 2, Norm::layer, /*dropout=*/0.2), data.shape);
    model->to(dtype);
    return model;
  };
  const auto model = model_in(at::kDouble);
  const LabelMixer reference(model, classes, 0);
  const auto losses = [&](const Step& step) {
    const Pack pack = step.pack(0);
    Context context{0, step.number(), pack.wanted};
    return reference.losses(model->forward(pack.graph, context), pack.targets) / pack.targets.size(0);
  };
  const Tensor weights = reference.weights().clone().requires_grad_();
  const std::vector<Tensor> parameters = model->parameters();
  const Tensor of_noisy = losses(noisy);
  const auto gradients = torch::autograd::grad({((1 - weights) * of_noisy[0] + weights * of_noisy[1]).sum()},
                                               parameters, {}, true, /*create_graph=*/true);
  const auto ahead = model_in(at::kDouble);
  for (size_t i = 0; i < parameters.size(); ++i) ahead->parameters()[i].detach().sub_(gradients[i].detach(), lookahead);
  const Pack pack = clean.pack(0);
  Context context{0, clean.number(), pack.wanted};
  const Tensor clean_loss = reference.losses(ahead->forward(pack.graph, context), pack.targets)[0].sum();
  const Tensor exact = -lookahead * torch::autograd::grad(gradients, {weights},
                                                          torch::autograd::grad({clean_loss / pack.targets.size(0)},
                                                                                ahead->parameters()))[0];

  for (const at::ScalarType dtype : {at::kDouble, at::kFloat}) {
    const auto own = model_in(dtype);
    LabelMixer mixer(own, classes, 0);
    const Step in_packs = Loader(data.train, nullptr, {.max_nodes = 30}).epoch(1)[0];
    const Tensor estimate = mixer.meta_gradient(in_packs, clean, lookahead);
    const auto cosine = at::cosine_similarity(estimate, exact, 0).item<double>();
    std::cout << dtype << ": cosine " << cosine << '\n';
    EXPECT_GT(cosine, 0.99);
    EXPECT_LT(relative_error(estimate, exact), 0.1);
    EXPECT_TRUE(own->parameters()[0].equal(model_in(dtype)->parameters()[0])) << "the parameters are put back";
  }
}

TEST(NoisyLabels, TheWeightsMoveTowardsTheCleanerSourceWithinTheBudget) {
  if (!fs::exists(program_path("example_noisy_labels"))) GTEST_SKIP() << "needs the examples";
  const Scratch folder;
  const Outcome outcome =
      run_program("example_noisy_labels",
                  {source_path("examples/noisy_labels.yaml"), "device=cpu", "memory.budget=1MiB"}, folder.path());
  ASSERT_EQ(outcome.status, 0) << outcome.err;
  const auto figure = [&](const std::string& name) {
    return std::stod(outcome.out.substr(outcome.out.find(name) + name.size()));
  };
  EXPECT_GT(figure("pseudo_weight_topic"), 0.7);
  EXPECT_LT(figure("pseudo_weight_mood"), 0.3);
  EXPECT_LE(figure("peak_bytes"), 1 << 20);
}

TEST(Replay, RepeatsTheTrainingPassAndChangesNothing) {
  const PreparedData data = all_for_training(collection_of({{5, 9}, {7, 12}, {4, 4}}));
  const auto model = std::make_shared<Model>(model_of("gin", 8, 2, Norm::batch, 0.5), data.shape);
  Executor executor(model, CrossEntropyLoss());
  const Step step = Loader(data.train, nullptr, {}).epoch(1)[0];
  const double loss = executor.accumulate(step).loss;
  const Tensor gradient = flat_gradient(*model);
  const Tensor statistics = at::cat(model->buffers());
  EXPECT_EQ(executor.replay(step).loss, loss);
  EXPECT_NE(executor.infer(step).loss, loss);
  EXPECT_TRUE(flat_gradient(*model).equal(gradient));
  EXPECT_TRUE(at::cat(model->buffers()).equal(statistics));
}

}  // namespace
}  // namespace graphfit::test
