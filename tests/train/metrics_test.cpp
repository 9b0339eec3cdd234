#include <nlohmann/json.hpp>

#include "support/checks.h"
#include "support/files.h"

namespace graphfit::test {
namespace {

struct ScoredCase {
  TargetKind kind;
  Tensor outputs;
  Tensor targets;
};

std::map<std::string, ScoredCase> scored_cases() {
  at::manual_seed(0);
  const auto noise = [](int64_t columns) { return at::randn({300, columns}, at::kDouble); };
  const auto with_gaps = [](const Tensor& targets) { return targets.masked_fill(at::rand_like(targets).lt(0.3), NAN); };
  const auto tied = [](const Tensor& outputs) { return (2 * outputs).round(); };
  const Tensor two = at::rand({300}).lt(0.2).to(at::kLong);
  const Tensor five = at::randint(5, {300}, at::kLong);
  const Tensor labels = noise(3).gt(0.5).to(at::kDouble);
  const Tensor values = noise(2) * at::tensor({1.0, 100.0});
  return {{"classes-two", {TargetKind::classes, tied(noise(2) + at::one_hot(two)), two}},
          {"classes-five", {TargetKind::classes, noise(5) + at::one_hot(five), five}},
          {"labels-gaps", {TargetKind::labels, tied(noise(3) + labels), with_gaps(labels)}},
          {"links-ties", {TargetKind::links, tied(noise(1) + two.unsqueeze(1)), two.unsqueeze(1).to(at::kDouble)}},
          {"values-gaps", {TargetKind::values, values + noise(2), with_gaps(values)}}};
}

TEST(Metrics, MatchScikitLearnWhenShownInUnevenPacks) {
  SKIP_WITHOUT_PYTHON();
  const Scratch folder;
  const auto cases = scored_cases();
  for (const auto& [name, given] : cases)
    save_safetensors(folder / (name + ".case"), {{"outputs", given.outputs}, {"targets", given.targets}});
  const Outcome python =
      run_program("python", {source_path("tests/references/sklearn_metrics.py"), folder.path()}, folder.path());
  ASSERT_EQ(python.status, 0) << python.err;
  const auto expected = nlohmann::json::parse(python.out);

  for (const Recipe<Metric>& recipe : builtins().all<Metric>()) {
    if (recipe.make()->suits(TargetKind::sequence)) continue;  // the decoder's tests have those
    if (recipe.name() == "ndcg") continue;                     // and those of rankings this
    int compared = 0;
    for (const auto& [name, given] : cases) {
      if (!expected.at(name).contains(score_name(recipe))) continue;
      const auto metric = recipe.make();
      EXPECT_TRUE(metric->suits(given.kind));
      for (const auto& [first, end] : {std::pair(0, 1), {1, 250}, {250, 300}})
        metric->update(given.outputs.slice(0, first, end), given.targets.slice(0, first, end));
      EXPECT_NEAR(metric->value(), expected.at(name).at(score_name(recipe)), 1e-12) << name << ' ' << recipe.name();
      ++compared;
    }
    EXPECT_GT(compared, 0) << recipe.name();
  }
}

TEST(Metrics, LeaveOutAbsentClassesAndAreNanWhereUndefined) {
  MacroF1 f1;
  f1.update(at::one_hot(at::tensor({0, 0, 1, 1, 0}, at::kLong), 4), at::tensor({0, 0, 0, 1, 2}));
  EXPECT_DOUBLE_EQ(f1.value(), (2.0 / 3 + 2.0 / 3 + 0) / 3);
  RocAuc area;
  area.update(at::randn({4, 2}), at::zeros({4}, at::kLong));
  EXPECT_TRUE(std::isnan(area.value()));
}

double mean_loss(const Loss& loss, const Tensor& outputs, const Tensor& targets) {
  const LossSum result = loss(outputs, {{}, {}, targets});
  result.sum.backward();
  return result.sum.item<double>() / result.weight;
}

TEST(Losses, AreMeansOverTheTargetsThatAreThere) {
  const Tensor targets = at::tensor({1.0F, NAN, 0.0F, 1.0F}).view({2, 2});
  const Tensor outputs = at::tensor({0.5, 100.0, 3.0, -1.0}).view({2, 2}).requires_grad_();
  const auto softplus = [](double x) { return std::log1p(std::exp(x)); };
  EXPECT_DOUBLE_EQ(mean_loss(MseLoss(), outputs, targets), (0.25 + 9 + 4) / 3);
  EXPECT_DOUBLE_EQ(mean_loss(MaeLoss(), outputs, targets), (0.5 + 3 + 2) / 3);
  EXPECT_DOUBLE_EQ(mean_loss(HuberLoss({}, {.delta = 2}), outputs, targets), (0.125 + 4 + 2) / 3);
  EXPECT_NEAR(mean_loss(BceLoss({}, {.positive_weight = {2}}), outputs, targets),
              (2 * softplus(-0.5) + softplus(3) + 2 * softplus(1)) / 3, 1e-12);
  EXPECT_DOUBLE_EQ(mean_loss(MaeLoss(Schema{.targets = {{{}, {0, 0}, {0.5, 10}}}}), outputs, targets),
                   (1 + 6 + 0.2) / 3);
  EXPECT_EQ(outputs.grad()[0][1].item<double>(), 0);
}

TEST(Losses, ClassWeightsComeAsAListByNameOrBalanced) {
  const Schema schema{.targets = {{{"label", Level::node, ColumnType::categorical, {"no", "yes"}}}},
                      .class_counts = {30, 10}};
  const Tensor outputs = at::randn({3, 2}, at::kDouble).requires_grad_();
  const Tensor each = -outputs.log_softmax(1);
  const auto expected = ((each[0][0] + each[1][0] + 3 * each[2][1]) / 5).item<double>();
  using Weights = CrossEntropyLoss::ClassWeights;
  for (const Weights& weights :
       {Weights{.balanced = true}, Weights{.in_order = {2, 6}}, Weights{.by_name = {{"yes", 3}}}})
    EXPECT_NEAR(mean_loss(CrossEntropyLoss(schema, {weights}), outputs, at::tensor({0L, 0L, 1L})), expected, 1e-12);
  EXPECT_THAT(error_of([&] { CrossEntropyLoss(schema, {{.by_name = {{"yess", 3}}}}); }),
              HasSubstr("Did you mean \"yes\"?"));
  EXPECT_THAT(error_of([&] { CrossEntropyLoss(schema, {{.in_order = {1}}}); }), Mentions("1 number", "no, yes"));
}

}  // namespace
}  // namespace graphfit::test
