#include "ops/ranking.h"

#include "core/tensors.h"
#include "graphfit/core/random.h"
#include "ops/full_softmax.h"
#include "support/checks.h"

namespace graphfit::test {
namespace {

/// Small whole numbers, so that every score is exact and many tie.
struct RankingCase {
  RankingCase(uint64_t seed, int64_t most_keys) : random(RandomKey(seed)) {
    at::manual_seed(seed);
    const int64_t width = 1 + random.below(seed % 3 == 0 ? 150 : 9);
    const int64_t count = 1 + random.below(30);
    vectors = at::randint(-2, 3, {count, width}, at::kDouble);
    keys = at::randint(-2, 3, {first + 1 + random.below(most_keys), width}, at::kDouble);
    is_known = at::rand({count, keys.size(0)}).lt(random.uniform());
    offsets = at::constant_pad_nd(at::randint(4, {count}, at::kLong).add_(1).cumsum(0), {1, 0});
    truths = at::randint(first, keys.size(0), {offsets[-1].item<int64_t>()}, at::kLong);
  }

  void check(at::TensorOptions options) {
    const Tensor ends = at::constant_pad_nd(is_known.sum(1).cumsum(0), {1, 0});
    const Queries queries{vectors.to(options), ends.unfold(0, 2, 1), is_known.nonzero().select(1, 1).to(at::kInt)};
    const Candidates candidates{first, keys.size(0),
                                [&](int64_t from, int64_t end) { return keys.slice(0, from, end).to(options); }};
    const Tensor all = vectors.mm(keys.t());
    const Tensor open = all.masked_fill(is_known, -INFINITY).slice(1, first);

    const int64_t k = 1 + random.below(std::min<int64_t>(open.size(1), 20));
    const auto [scores, order] = open.sort(/*stable=*/true, 1, /*descending=*/true);
    const BestCandidates best = best_candidates(queries, candidates, k);
    EXPECT_TRUE(best.scores.cpu().to(at::kDouble).equal(scores.narrow(1, 0, k)));
    EXPECT_TRUE(best.numbers.cpu().equal((order + first).masked_fill(scores.isinf(), -1).narrow(1, 0, k)));

    const Tensor rows = at::repeat_interleave(offsets.diff());
    const Tensor own = all.index({rows, truths}).unsqueeze(1);
    const Tensor rivals = open.index_select(0, rows);
    const TruthRanks found = rank_truths(queries, candidates, offsets, keys.index_select(0, truths).to(options));
    EXPECT_EQ(values_of(found.ranks), values_of(1 + rivals.gt(own).sum(1) + rivals.eq(own).sum(1) / 2.0));
  }

  RandomStream random;
  int64_t first = random.below(5);
  Tensor vectors;
  Tensor keys;
  Tensor is_known;
  Tensor offsets;
  Tensor truths;
};

TEST(FullRanking, EqualsADenseOneTiesIncluded) {
  for (uint64_t seed = 0; seed < 40; ++seed) {
    SCOPED_TRACE(seed);
    RankingCase(seed, seed % 6 == 0 ? 6000 : 600).check(at::dtype(seed % 4 == 3 ? at::kDouble : at::kFloat));
  }
}

TEST(FullRankingOnAGpu, EqualsADenseOneTiesIncluded) {
  SKIP_WITHOUT_GPU();
  for (uint64_t seed = 1; seed < 5; ++seed) {
    SCOPED_TRACE(seed);
    RankingCase(seed, 1500).check(at::dtype(seed % 2 == 0 ? at::kDouble : at::kFloat).device(gpu));
  }
}

TEST(FullRanking, ATruthTiesWithItsCopiesHoweverItRounds) {
  at::manual_seed(0);
  for (const int64_t width : {3, 64, 200}) {
    const Tensor keys = at::randn({1, width}).repeat({777, 1});
    const Queries queries{at::randn({50, width}), at::zeros({50, 2}, at::kLong), at::empty({0}, at::kInt)};
    const Candidates candidates{0, 777, [&](int64_t first, int64_t end) { return keys.slice(0, first, end); }};
    EXPECT_THAT(values_of(rank_truths(queries, candidates, at::arange(51), keys.slice(0, 0, 50)).ranks),
                ::testing::Each(1 + 777 / 2.0));
    EXPECT_TRUE(
        rank_truths(queries, candidates, at::arange(51), keys.slice(0, 0, 50) * NAN).ranks.isnan().all().item<bool>());
  }
}

TEST(FullSoftmax, EqualsTheDenseOneWithItsGradients) {
  at::manual_seed(0);
  const std::vector inputs{at::randn({600, 9}, at::kDouble).mul_(3).requires_grad_(),
                           at::randn({1100, 9}, at::kDouble).requires_grad_()};
  const Tensor weights = at::randn({600}, at::kDouble);
  const Tensor expected = inputs[0].mm(inputs[1].t()).logsumexp(1);
  const auto gradients = torch::autograd::grad({expected}, inputs, {weights});
  for (const auto& [dtype, bound] : {std::pair(at::kDouble, 1e-13), {at::kFloat, 1e-5}}) {
    const Tensor actual = log_sum_exp_of_products(inputs[0].to(dtype), inputs[1].to(dtype));
    EXPECT_LT(relative_error(actual, expected), bound);
    const auto own = torch::autograd::grad({actual}, inputs, {weights.to(dtype)});
    for (const int i : {0, 1}) EXPECT_LT(relative_error(own[i], gradients[i]), bound);
  }
}

}  // namespace
}  // namespace graphfit::test
