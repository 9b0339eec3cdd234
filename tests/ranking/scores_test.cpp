// The scores, losses and metrics of tasks that rank, against dense float64 versions.

#include "nn/ranking/touched_rows.h"
#include "ranking/tastes.h"
#include "support/checks.h"

namespace graphfit::test {
namespace {

using Triple = std::array<int64_t, 3>;

/// Random links among `nodes` ids, each of which trains at least once, with a column of parts.
struct RandomLinks {
  RandomLinks(uint64_t seed, bool triples) : has_triples(triples) {
    RandomStream random{RandomKey(seed)};
    for (int64_t node = 0; node < nodes; ++node) parts[{node, node % relations(), node}] = 0;
    for (int i = 0; i < 150; ++i)
      parts.emplace(Triple{random.below(nodes), random.below(relations()), random.below(nodes)}, random.below(3));
  }

  int64_t relations() const { return has_triples ? 2 : 1; }

  /// Its first rows number the ids.
  Files files() const {
    std::string text = has_triples ? "head,relation,tail,split\n" : "user,item,split\n";
    for (const bool are_first : {true, false}) {
      for (const auto& [link, part] : parts) {
        if (are_first != (link[0] == link[2] && link[1] == link[0] % relations())) continue;
        text += fmt::format("{},{}{},{}\n", link[0], has_triples ? fmt::format("r{},", link[1]) : "", link[2],
                            std::array{"train", "val", "test"}.at(part));
      }
    }
    return {{has_triples ? "triples.txt" : "pairs.csv", text}};
  }

  /// With the reverses of triples.
  std::map<Triple, int64_t> questions() const {
    std::map<Triple, int64_t> all = parts;
    for (const auto& [link, part] : parts) {
      if (has_triples) all[{link[2], link[1] + relations(), link[0]}] = part;
    }
    return all;
  }

  static constexpr int64_t nodes = 14;
  bool has_triples;
  std::map<Triple, int64_t> parts;
};

/// [sources, relations, targets], by the papers' formulas.
Tensor dense_scores(const Model& model, const std::string& score, bool has_triples) {
  const TensorMap weights = weights_of(model);
  const Tensor all = weights.at("input.vectors").detach();
  const auto as_complex = [](const Tensor& own) { return at::complex(own.chunk(2, -1)[0], own.chunk(2, -1)[1]); };
  const Tensor s = all.slice(0, 0, RandomLinks::nodes).view({RandomLinks::nodes, 1, 1, -1});
  const Tensor t = all.slice(0, has_triples ? 0 : RandomLinks::nodes);
  if (score == "dot") return (s * t).sum(-1).expand({-1, has_triples ? 4 : 1, -1});
  const Tensor r = weights.at("head.score.relations").detach().unsqueeze(1);
  if (score == "distmult") return (s * r * t).sum(-1);
  if (score == "complex") return at::real((as_complex(s) * as_complex(r) * as_complex(t).conj()).sum(-1));
  return -(as_complex(s) * at::polar(at::ones_like(r), r) - as_complex(t)).abs().square().sum(-1);
}

/// Of one part, with k = 3.
std::map<std::string, double> dense_metrics(const Tensor& scores, const RandomLinks& data, int64_t part) {
  const std::map<Triple, int64_t> questions = data.questions();
  std::map<std::pair<int64_t, int64_t>, std::vector<int64_t>> answers;
  double links = 0;
  for (const auto& [link, own] : questions) {
    if (own == part) answers[{link[0], link[1]}].push_back(link[2]), ++links;
  }
  std::map<std::string, double> sums;
  for (auto& [query, truths] : answers) {
    const std::vector<double> of = values_of(scores[query.first][query.second]);
    std::ranges::stable_sort(truths, std::greater(), [&](int64_t truth) { return of[truth]; });
    double ideal = 0;
    for (size_t i = 0; i < std::min<size_t>(truths.size(), 3); ++i) ideal += 1 / std::log2(i + 2);
    for (double before = 0; const int64_t truth : truths) {
      double rank = 1;
      for (int64_t other = 0; other < RandomLinks::nodes; ++other) {
        const auto known = questions.find({query.first, query.second, other});
        if (known == questions.end() || (!data.has_triples && known->second > part))
          rank += of[other] > of[truth] ? 1 : of[other] == of[truth] ? 0.5 : 0;
      }
      sums["mrr"] += 1 / rank / links;
      sums["hits_at_3"] += rank <= 3 ? 1 / links : 0;
      const double share = rank + before <= 3 ? 1.0 / static_cast<double>(answers.size()) : 0;
      sums["recall_at_3"] += share / static_cast<double>(truths.size());
      sums["ndcg_at_3"] += share / std::log2(1 + rank + before++) / ideal;
    }
  }
  return sums;
}

const char* const all_metrics = "metrics=[mrr, {type: hits, k: 3}, {type: recall, k: 3}, {type: ndcg, k: 3}]";

void expect_dense_metrics(const Trainer& trainer, const Tensor& scores, const RandomLinks& data) {
  for (const int64_t part : {1, 2}) {
    const Loader loader(part == 1 ? trainer.data().val : trainer.data().test, nullptr, {.size = BatchSize::all()});
    const Scores found = evaluate(trainer.executor(), loader, trainer.config().metrics);
    for (const auto& [name, value] : dense_metrics(scores, data, part))
      EXPECT_NEAR(found.of(name), value, 1e-12) << name;
  }
}

TEST(RankingScores, MetricsEqualADenseRankingTiesIncluded) {
  for (uint64_t seed = 0; seed < 16; ++seed) {
    const std::string score = std::array{"dot", "distmult", "complex", "rotate"}.at(seed % 4);
    const RandomLinks data(seed, seed % 8 >= 4);
    SCOPED_TRACE(fmt::format("seed {}, {}", seed, score));
    const Scratch folder(data.files());
    const Trainer trainer(
        ranking_job(folder, data.has_triples, {"model={embedding: 4, score: " + score + "}", all_metrics}));
    at::manual_seed(seed);
    for (const auto& [name, weight] : weights_of(trainer.model())) {
      if (seed >= 8 && score != "rotate") weight.detach().random_(-1, 2);
    }
    expect_dense_metrics(trainer, dense_scores(trainer.model(), score, data.has_triples), data);
  }
}

TEST(RankingScores, OneScoreForAllGetsTheMiddleRankAndPopularityItsOwn) {
  const RandomLinks data(0, false);
  const Scratch folder(data.files());
  Trainer trainer(ranking_job(folder, false, {all_metrics, "optimizer.lr=0"}));
  weights_of(trainer.model()).at("input.vectors").detach().zero_();
  const Tensor scores = at::zeros({RandomLinks::nodes, 1, RandomLinks::nodes}, at::kDouble);
  expect_dense_metrics(trainer, scores, data);
  EXPECT_LT(dense_metrics(scores, data, 2).at("mrr"), 0.4);

  for (const auto& [link, part] : data.parts) scores.select(2, link[2]).add_(part == 0 ? 1 : 0);
  const std::vector<Yardstick> yardsticks = trainer.fit().yardsticks;
  ASSERT_EQ(yardsticks.size(), 4);
  for (const Yardstick& own : yardsticks)
    EXPECT_NEAR(own.test, dense_metrics(scores, data, 2).at(own.metric), 1e-12) << own.metric;
}

TEST(RankingScores, TheSoftmaxIsOverAllCandidates) {
  for (const std::string score : {"dot", "distmult", "complex", "rotate"}) {
    const RandomLinks data(1, score != "dot");
    const Scratch folder(data.files());
    const Trainer trainer(
        ranking_job(folder, data.has_triples, {"model.score=" + score, "loss=softmax", "batch.size=all"}));
    const Tensor losses = -dense_scores(trainer.model(), score, data.has_triples).log_softmax(2);
    double sum = 0;
    for (const auto& [link, part] : data.questions())
      sum += part == 0 ? losses[link[0]][link[1]][link[2]].item<double>() : 0;
    const StepResult result = trainer.executor().accumulate(trainer.loader().epoch(1)[0]);
    EXPECT_NEAR(result.loss * result.weight, sum, 1e-10) << score;
  }
}

TEST(RankingScores, LossesOnNegativesHaveTheirFormulasAndOnlyTouchedRowsMove) {
  const Scratch folder(Files{{"pairs.csv", tastes(200, 400)}});
  for (const std::string loss : {"bpr", "bce", "{type: softmax, over: negatives}"}) {
    const Trainer trainer(
        ranking_job(folder, false, {"loss=" + loss, "data.negatives=3", "batch.size=16", "model.penalty=0.1"}));
    const Tensor table = weights_of(trainer.model()).at("input.vectors");
    const Tensor before = table.clone().requires_grad_();
    const Step step = trainer.loader().epoch(1)[0];
    const Tensor own = before.index({step.pack(0).graph.attribute(Level::node, "graphfit.vector_row").view({16, 5})});
    const Tensor scores = (own.slice(1, 0, 1) * own.slice(1, 1)).sum(2);
    const Tensor truths = scores.slice(1, 0, 1);
    const Tensor others = scores.slice(1, 1);
    const Tensor expected = 0.1 * own.slice(1, 0, 2).square().sum() / 16 -
                            (loss == "bpr"   ? (truths - others).sigmoid().log().mean()
                             : loss == "bce" ? at::cat({truths, -others}, 1).sigmoid().log().mean()
                                             : scores.log_softmax(1).select(1, 0).mean());
    expected.backward();

    Adam optimizer(trainer.model(), {.lr = 0.1});
    EXPECT_NEAR(trainer.executor().accumulate(step).loss, expected.item<double>(), 1e-12) << loss;
    const auto touched = touched_rows_of(trainer.model()).at("input.vectors");
    EXPECT_LE(touched->rows().numel(), 16 * 5);
    EXPECT_LT(
        relative_error(at::zeros_like(table).index_copy_(0, touched->rows(), touched->gradients()), before.grad()),
        1e-12);
    optimizer.step();
    EXPECT_LT(relative_error(table, before - 0.1 * before.grad() / (before.grad().abs() + 1e-8)), 1e-9);
  }
}

TEST(RankingScores, AdagradKeepsOneSumForEachRow) {
  const Scratch folder(Files{{"pairs.csv", tastes(200, 400)}});
  const Trainer trainer(ranking_job(folder, false, {"batch.size=64"}));
  const Tensor table = weights_of(trainer.model()).at("input.vectors");
  const auto touched = touched_rows_of(trainer.model()).at("input.vectors");
  Adagrad optimizer(trainer.model(), {.lr = 0.1, .weight_decay = 0.01});
  Tensor expected = table.clone();
  Tensor sums = at::zeros({table.size(0), 1}, at::kDouble);
  for (int64_t step = 0; step < 3; ++step) {
    trainer.executor().accumulate(trainer.loader().epoch(1)[step]);
    const Tensor gradient = at::zeros_like(table).index_copy_(
        0, touched->rows(), touched->gradients() + 0.01 * expected.index_select(0, touched->rows()));
    sums += gradient.square().mean(1, /*keepdim=*/true);
    expected -= 0.1 * gradient / (sums.sqrt() + 1e-10);
    optimizer.step();
  }
  EXPECT_LT(relative_error(table, expected), 1e-12);
  EXPECT_LT(relative_error(optimizer.state().at("sum/input.vectors"), sums), 1e-12);
}

TEST(RankingScores, NegativesComeFromWhereTheyAreAskedAndAreNoLinks) {
  // Item 0 has half of all links, and users 0 to 99 have it.
  const Scratch folder(Files{{"pairs.csv", lines_of("user,item", 200, [](int row) {
                                return fmt::format("{},{}", row, row < 100 ? 0 : row);
                              })}});
  const auto negatives_of = [&](const std::string& from, int64_t size) {
    const Trainer trainer(ranking_job(folder, false,
                                      {"data.negatives_from=" + from, "data.negatives=20", "data.split={train: 1}",
                                       fmt::format("batch.size={}", size)}));
    return trainer.loader().epoch(1)[0].pack(0).graph.attribute(Level::node, "graphfit.vector_row").view({size, 22});
  };
  for (const auto& [from, share] : {std::pair("uniform", 0.01), {"popularity", 0.5}}) {
    const Tensor rows = negatives_of(from, 200);
    EXPECT_FALSE(rows.slice(1, 2).eq(rows.slice(1, 1, 2)).any().item<bool>());
    EXPECT_GE(rows.slice(1, 2).min().item<int>(), 200);
    EXPECT_NEAR(rows.index({rows.select(1, 1).ne(200)}).slice(1, 2).eq(200).to(at::kDouble).mean().item<double>(),
                share, 0.04);
  }
  const Tensor rows = negatives_of("step", 12);
  EXPECT_TRUE(at::isin(rows.slice(1, 2), rows.select(1, 1)).all().item<bool>());
}

}  // namespace
}  // namespace graphfit::test
