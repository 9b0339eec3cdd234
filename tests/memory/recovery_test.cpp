#include "memory/device_memory.h"
#include "support/checks.h"
#include "support/faulty_allocator.h"
#include "support/graphs.h"

namespace graphfit::test {
namespace {

struct SmallJob {
  explicit SmallJob(const std::string& layer, Norm norm = Norm::layer)
      : model(std::make_shared<Model>(model_of(layer, 8, 2, norm, 0.3), data.shape)),
        executor((model->to(at::kDouble), model), CrossEntropyLoss()) {}

  FaultyAllocator allocator;  // first, so that it outlives the tensors that remember it
  PreparedData data = all_for_training(collection_of({{9, 20}, {4, 3}, {12, 30}, {1, 0}, {7, 9}, {6, 6}, {5, 5}}));
  std::shared_ptr<Model> model;
  Executor executor;
  Loader loader{data.train, nullptr, {.size = 6, .max_nodes = 20}};
};

Tensor all_weights(const Model& model) {
  std::vector<Tensor> pieces;
  for (const auto& [name, tensor] : weights_of(model)) pieces.push_back(tensor.detach().flatten());
  return at::cat(pieces);
}

TEST(Recovery, EveryAllocationOfAStepMayFail) {
  DeviceMemory& memory = *memory_of(at::kCPU);
  for (const auto& [layer, norm] : {std::pair("gin", Norm::layer), {"edge_conv", Norm::layer}, {"gcn", Norm::batch}}) {
    SmallJob job(layer, norm);
    TensorMap start = weights_of(*job.model);
    for (auto& [name, tensor] : start) tensor = tensor.detach().clone();
    const auto run_step = [&](int64_t failing) {
      load_weights(*job.model, start);
      const Epoch epoch = job.loader.epoch(1);
      job.allocator.count = 0;
      job.allocator.failing = failing;
      StepResult result = job.executor.accumulate(epoch[0]);
      job.allocator.failing = -1;
      return result;
    };
    run_step(-1);
    const double loss = run_step(-1).loss;
    const int64_t allocations = job.allocator.count;
    const Tensor gradient = flat_gradient(*job.model);
    const Tensor statistics = all_weights(*job.model);
    const int64_t in_use = memory.used();
    ASSERT_GT(allocations, 100);
    for (int64_t n = 0; n < allocations; ++n) {
      SCOPED_TRACE(fmt::format("{}, allocation {} of {}", layer, n, allocations));
      const StepResult result = run_step(n);
      ASSERT_EQ(result.retries, 1);
      ASSERT_EQ(result.weight, 6);
      ASSERT_NEAR(result.loss, loss, 1e-12);
      ASSERT_LT(relative_error(flat_gradient(*job.model), gradient), 1e-12);
      ASSERT_LT(relative_error(all_weights(*job.model), statistics), 1e-12);
      ASSERT_EQ(memory.used(), in_use);
    }
  }
}

TEST(Recovery, EvaluationShowsEachExampleOnce) {
  SmallJob job("gin");
  const auto outputs_sum = [&](int64_t failing) {
    const Epoch epoch = job.loader.epoch(1);
    double sum = 0;
    job.allocator.count = 0;
    job.allocator.failing = failing;
    const StepResult result = job.executor.infer(epoch[0], [&](const Tensor& outputs, const Pack& /*pack*/) {
      for (const double value : elements<const double>(outputs)) sum += value;
    });
    EXPECT_EQ(result.weight, 6);
    EXPECT_EQ(result.retries, failing < 0 ? 0 : 1);
    return sum + result.loss;
  };
  const double expected = outputs_sum(-1);
  for (int64_t n = job.allocator.count; n-- > 0;) ASSERT_NEAR(outputs_sum(n), expected, 1e-10) << n;
}

TEST(Recovery, PacksShrinkUntilTheyFitAndALoneGraphIsNamed) {
  SmallJob job("edge_conv");
  const Step step = Loader(job.data.train, nullptr, {}).epoch(1)[0];
  job.executor.accumulate(step);
  const Tensor gradient = flat_gradient(*job.model);
  job.allocator.largest = sizeof(double) * 30 * 64;  // the hidden layer of the graph with the most edges
  const StepResult result = job.executor.accumulate(step);
  job.allocator.largest = SIZE_MAX;
  EXPECT_GT(result.retries, 0);
  EXPECT_GT(result.packs.size(), 2U);
  EXPECT_LT(relative_error(flat_gradient(*job.model), gradient), 1e-12);
  job.allocator.largest = sizeof(double) * 29 * 64;
  EXPECT_THAT(error_of<DoesNotFit>([&] { job.executor.accumulate(step); }),
              Mentions("graph 2 (12 nodes, 30 edges)", "planted"));
}

TEST(Recovery, AFailureMakesTheNextEpochsPacksSmaller) {
  SmallJob job("gin");
  const Budget budget(job.executor, {{job.data.train}});
  const Loader loader(job.data.train, nullptr, {}, 0, budget.training());
  const Epoch epoch = loader.epoch(1);
  ASSERT_EQ(epoch[0].num_packs(), 1);
  job.allocator.failing = job.allocator.count + 30;
  EXPECT_EQ(job.executor.accumulate(epoch[0]).retries, 1);
  EXPECT_GT(loader.epoch(2)[0].num_packs(), 1);
}

TEST(Recovery, EveryAllocationMayFailWhileAnEncoderRecomputes) {
  FaultyAllocator allocator;
  const SequenceOptions text{.input = {"text"}, .min_count = 1};
  const PreparedData data =
      prepare(PhrasesGenerator({.pairs = 5, .words = 6, .min_length = 2, .max_length = 3}).generate(),
              {.split = SplitOptions{1, 0, 0}, .sequences = {text}}, Task::node_to_sequence);
  const auto model = std::make_shared<Model>(
      ModelOptions{.layers = {{recipe<Sage>("sage"), 4}},
                   .encoder = {{recipe<LstmEncoder>("lstm", {.layers = 2, .dropout = 0.3}), text, 4}},
                   .decoder = DecoderOptions{.width = 4}},
      data.shape);
  model->to(at::kDouble);
  Executor executor(model, TokenCrossEntropyLoss());
  executor.set_chunking({8, Recompute::chunks});  // a failure falls back to layers
  const Step step = Loader(data.train, nullptr, {.prefetch = false}).epoch(1)[0];
  executor.accumulate(step);
  allocator.count = 0;
  executor.accumulate(step);
  const int64_t allocations = allocator.count;
  const Tensor gradient = flat_gradient(*model);
  const int64_t in_use = memory_of(at::kCPU)->used();
  for (int64_t n = 0; n < allocations; ++n) {
    allocator.count = 0;
    allocator.failing = n;
    ASSERT_EQ(executor.accumulate(step).retries, 1) << n;
    allocator.failing = -1;
    ASSERT_LT(relative_error(flat_gradient(*model), gradient), 1e-12) << n;
    ASSERT_EQ(memory_of(at::kCPU)->used(), in_use) << n;
  }
  EXPECT_EQ(executor.chunking().recompute, Recompute::chunks);
}

TEST(Recovery, TheOptimizerStepAllocatesNothing) {
  SmallJob job("gin");
  job.executor.accumulate(job.loader.epoch(1)[0]);
  std::vector<Recipe<Optimizer>> recipes = builtins().all<Optimizer>();
  recipes.push_back(recipe<Sgd>("sgd", {.weight_decay = 0.1, .momentum = 0.9}));
  for (const Recipe<Optimizer>& optimizer_recipe : recipes) {
    const auto optimizer = optimizer_recipe.make(parameters_of(*job.model));
    job.allocator.count = 0;
    optimizer->step();
    optimizer->step();
    EXPECT_EQ(job.allocator.count, 0) << optimizer_recipe.name();
  }
}

}  // namespace
}  // namespace graphfit::test
