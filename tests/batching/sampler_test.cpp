#include "support/checks.h"
#include "support/files.h"
#include "support/graphs.h"

namespace graphfit::test {
namespace {

/// Pearson's statistic; infinite if an outcome of no weight occurred.
double chi_square(const std::vector<int64_t>& drawn, const std::vector<double>& weights) {
  std::vector<double> counts(weights.size());
  for (const int64_t example : drawn) ++counts.at(example);
  double statistic = 0;
  for (size_t i = 0; i < weights.size(); ++i) {
    const double expected =
        weights[i] / std::reduce(weights.begin(), weights.end()) * static_cast<double>(drawn.size());
    if (counts[i] != expected) statistic += (counts[i] - expected) * (counts[i] - expected) / expected;
  }
  return statistic;
}

/// Six nodes, of which 1, 2, 3 and 5 train.
class SixNodes : public ::testing::Test {
 protected:
  std::vector<double> weights_from(const WeightSource& source) const { return source.weights({dataset, *data.train}); }

  Scratch folder;
  Dataset dataset = read_dataset(folder.write("nodes.csv",
                                              "id,label,split,w,bad\na,0,test,9,1\nb,0,train,1,1\nc,0,train,2,-1\nd,0,"
                                              "train,0,1\ne,1,test,,1\nf,1,train,4,1\n"));
  PreparedData data = prepare(dataset, {}, Task::node_classification);
};

TEST_F(SixNodes, BalancedWeightsCountTheTrainingSplitAlone) {
  const std::vector<double> weights = weights_from({});
  const Tensor chances = to_tensor(weights) / std::reduce(weights.begin(), weights.end());
  EXPECT_LT(relative_error(chances, at::tensor({1.0 / 6, 1.0 / 6, 1.0 / 6, 0.5})), 1e-12);
  EXPECT_LT(chi_square(WeightedSampler({dataset, *data.train}, {.draws = 60'000}).draw(RandomKey(0)), {1, 1, 1, 3}),
            16.3);
}

TEST_F(SixNodes, WeightsComeFromAColumnAListOrATable) {
  EXPECT_THAT(weights_from({.column = "w"}), ElementsAre(1, 2, 0, 4));
  EXPECT_THAT(weights_from({.file = folder.write("w.txt", "0\n1\n2\n3\n4\n5\n")}), ElementsAre(1, 2, 3, 5));
  EXPECT_THAT(weights_from({.file = folder.write("w.csv", "weight,id\n5,f\n6,d\n7,c\n8,b\n")}),
              ElementsAre(8, 7, 6, 5));
}

TEST_F(SixNodes, BadWeightsAreNamed) {
  const auto error = [&](const WeightSource& source) { return error_of([&] { weights_from(source); }); };
  EXPECT_THAT(error({.column = "bad"}), Mentions("node c", "-1"));
  EXPECT_THAT(error({.column = "balance"}), HasSubstr("Did you mean \"balanced\"?"));
  EXPECT_THAT(error({.file = folder.write("w.txt", "1\n2\n")}), Mentions("2 weights", "6 nodes"));
  EXPECT_THAT(error({.file = folder.write("w.csv", "id,weight\nb,1\n")}), Mentions("node c", "no weight"));
  EXPECT_THAT(error({.file = folder.write("w.csv", "id,weight\nz,1\n")}), Mentions("w.csv:2", "no node \"z\""));
}

TEST(Sampling, ShuffleGivesEachOrderItsShare) {
  std::vector<int64_t> orders;
  for (uint64_t epoch = 0; epoch < 6000; ++epoch) {
    const auto order = ShuffleSampler(3).draw(RandomKey(epoch));
    ASSERT_THAT(order, ::testing::UnorderedElementsAre(0, 1, 2));
    orders.push_back(2 * order[0] + (order[1] < order[2] ? 0 : 1));
  }
  EXPECT_LT(chi_square(orders, std::vector<double>(6, 1)), 20.5);  // p = 0.001
}

TEST(Sampling, DrawsWithReplacementFollowRandomWeights) {
  for (uint64_t seed = 0; seed < 10; ++seed) {
    RandomStream random{RandomKey(seed)};
    std::vector<double> weights(40);
    for (size_t i = 0; i < weights.size(); ++i) weights[i] = i % 4 == 0 ? 0 : std::exp(5 * random.uniform());
    EXPECT_LT(chi_square(WeightedSampler(weights, true, 100'000).draw(RandomKey(seed).with("draws")), weights),
              66.2);  // p = 0.0001
  }
}

TEST(Sampling, DrawsWithoutReplacementFollowSuccessiveSampling) {
  const std::vector<double> weights{1, 2, 0, 5};
  std::vector<double> pair_chances;
  for (int first = 0; first < 4; ++first) {
    for (int second = 0; second < 4; ++second)
      pair_chances.push_back(first == second ? 0 : weights[first] * weights[second] / (8 - weights[first]));
  }
  const WeightedSampler sampler(weights, false, 2);
  std::vector<int64_t> pairs;
  for (uint64_t epoch = 0; epoch < 20'000; ++epoch) {
    const auto drawn = sampler.draw(RandomKey(epoch));
    pairs.push_back(4 * drawn[0] + drawn[1]);
  }
  EXPECT_LT(chi_square(pairs, pair_chances), 20.5);
}

TEST(Sampling, HasNoLimitAtTwoToThe24Items) {
  std::vector<double> weights((1U << 24U) + 1);
  weights.back() = 1;
  EXPECT_THAT(WeightedSampler(weights, true, 100).draw(RandomKey(0)), ::testing::Each(16'777'216));
  EXPECT_THAT(WeightedSampler(weights, false, 1).draw(RandomKey(0)), ElementsAre(16'777'216));
}

TEST(Sampling, WarnsWhenWeightsSetOnlyTheOrder) {
  const Warnings warnings;
  EXPECT_THAT(WeightedSampler({1, 1, 8}, false, 3).draw(RandomKey(0)), ::testing::UnorderedElementsAre(0, 1, 2));
  EXPECT_THAT(warnings.text(), HasSubstr("only the order"));
}

TEST(Sampling, RefusesImpossibleDraws) {
  EXPECT_THAT(error_of([] { WeightedSampler({1, 0, 8}, false, 3); }), Mentions("3 draws", "there are 2"));
  EXPECT_THAT(error_of([] { WeightedSampler(std::vector<double>{0, 0}, true); }), HasSubstr("none can be drawn"));
}

}  // namespace
}  // namespace graphfit::test
