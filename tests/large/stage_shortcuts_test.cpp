// An executor's shortcuts are for float32, so float64 is the long way.

#include "nn/stage_shortcuts.h"
#include "batching/planned_step.h"
#include "large/large.h"

namespace graphfit::test {
namespace {

TEST(StageShortcuts, LeaveSampledFeaturesInPlaceAndJoinDropoutToItsLayer) {
  const PreparedData data = prepare(lone_dataset(), {}, Task::node_classification);
  const Step step = first_step(sample_neighbors(data.val, {{3, 2}}));
  const PlannedStep split = PlannedStep(step).repacked(0, [](const PackSize& size) { return size.graphs <= 2; });
  for (const int64_t width : {2, 24, 1100}) {  // the first maps before it sums, and the last is too wide to fuse
    for (const Norm norm : {Norm::none, Norm::batch}) {
      SCOPED_TRACE(fmt::format("{} {}", width, name_of(norm)));
      const ModelOptions options = model_of("sage", width, 2, norm, 0.25);
      const Stepped expected(options, data, step);
      const Stepped actual(options, data, step, at::kFloat);
      actual.expect_same_as(expected, 2e-4);
      EXPECT_LT(relative_error(actual.outputs, expected.outputs), 2e-4);
      Stepped(options, data, split, at::kFloat).expect_same_as(expected, 2e-4);
    }
  }
}

TEST(StageShortcuts, GiveWhatTheModelGivesAlone) {
  const PreparedData data = prepare(lone_dataset(), {}, Task::node_classification);
  const Step step = first_step(sample_neighbors(data.val, {{3, 2}}));
  const auto model = std::make_shared<Model>(model_of("sage", 24, 2, Norm::none, 0.25), data.shape);
  Executor executor(model, CrossEntropyLoss(), 7);
  Tensor outputs;
  executor.replay(step, [&](const Tensor& own, const Pack& /*pack*/) { outputs = own; });
  const Pack pack = step.pack(0);
  Context context{7, step.number(), pack.wanted};
  EXPECT_LT(relative_error(outputs, model->forward(pack.graph, context)), 1e-6);
}

TEST(StageShortcuts, ReadThePacksOwnFeaturesIfItHasAny) {
  const PreparedData data = prepare(lone_dataset(), {}, Task::node_classification);
  const Model model(model_of("sage", 24, 2), data.shape);
  const detail::StageShortcuts shortcuts(model);
  const Pack pack = first_step(sample_neighbors(data.val, {{3, 2}})).pack(0);
  Context context{.wanted = pack.wanted};
  EXPECT_FALSE(shortcuts.run(0, pack.graph, {}, context).node.defined());
  const Tensor own = at::ones({pack.graph.num_nodes(), 10});
  EXPECT_TRUE(
      shortcuts.run(0, pack.graph.with_attributes({.node = {{attribute::numeric, own}}}), {}, context).node.equal(own));
}

TEST(StageShortcuts, StreamWithoutBlocksWhereALayerOnlySums) {
  const PreparedData data = prepare(lone_dataset(), {}, Task::node_classification);
  const Step streamed = first_step(data.train, {.max_edges = 30});
  for (const char* layer : {"gcn", "sage", "gin"}) {
    for (const auto& [width, norm] : {std::pair(4, Norm::batch), {24, Norm::none}}) {
      SCOPED_TRACE(fmt::format("{} {}", layer, width));
      ModelOptions options = model_of(layer, width, 3, norm, 0.25);
      options.residual = norm == Norm::batch;
      const Stepped expected(options, data, first_step(data.train));
      const Stepped actual(options, data, streamed, at::kFloat);
      actual.expect_same_as(expected, 2e-4);
      EXPECT_LT(relative_error(actual.outputs, expected.outputs), 2e-4);
      EXPECT_LE(actual.result.packs[0].size.edges, 30);
    }
  }
}

}  // namespace
}  // namespace graphfit::test
