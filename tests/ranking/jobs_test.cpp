// Tasks that rank under a budget, resumed, on ranks, on a GPU, and in prediction.

#include "app/json.h"
#include "gpu/on_a_gpu.h"
#include "graphfit/io/safetensors.h"
#include "ranking/tastes.h"

namespace graphfit::test {
namespace {

struct RankingVariant {
  std::string name;
  bool has_triples;
  Overrides overrides;
  Overrides to_split;  ///< each step, or its graph
};

const std::vector<RankingVariant> ranking_variants{
    {"ids",
     false,
     {"data.negatives=3", "data.negatives_from=step", "model.input_dropout=0.2", "train.clip=0.1"},
     {"batch.max_nodes=80"}},
    {"rotate",
     true,
     {"model.score=rotate", "loss=bce", "optimizer={type: sgd, lr: 1, momentum: 0.5}"},
     {"batch.max_nodes=60"}},
    {"softmax", true, {"model.penalty=0.01"}, {"batch.max_nodes=10"}},
    {"lightgcn", false, {"model.layers=[{type: lightgcn, hops: 2}]"}, {"batch.max_edges=100"}},
    {"hidden",
     false,
     {"model.layers=[{type: sage, width: 8, repeat: 2}]", "model.norm=batch", "data.hide_step_links=true"},
     {"batch.max_edges=100"}},
    {"sampled",
     false,
     {"model.layers=[{type: lightgcn, hops: 2}]", "sampler={type: neighbor, fanout: 3}", "optimizer=adagrad"},
     {"batch.max_nodes=200"}},
    {"rgcn", true, {"model.layers=[rgcn]", "model.score=distmult"}, {"batch.max_edges=60"}}};

class EveryRanking : public ::testing::TestWithParam<RankingVariant> {
 protected:
  Config job(const Overrides& more) const {
    return ranking_job(folder_, GetParam().has_triples, joined(GetParam().overrides, more));
  }
  fs::path run(const std::string& name) const { return folder_ / name; }

 private:
  Scratch folder_{links_of_both_kinds()};
};
class RankingOnAGpu : public EveryRanking {};
const auto name_of_variant = [](const auto& own) { return own.param.name; };
INSTANTIATE_TEST_SUITE_P(, EveryRanking, ::testing::ValuesIn(ranking_variants), name_of_variant);
INSTANTIATE_TEST_SUITE_P(, RankingOnAGpu, ::testing::ValuesIn(ranking_variants), name_of_variant);

TEST_P(EveryRanking, LearnsTheSameUnderCapsAndAtTheLeastBudget) {
  const History whole{Trainer(job({}))};
  const int64_t least = plan(job({})).min_budget_bytes;
  const History split{Trainer(job(GetParam().to_split))};
  const History tight{Trainer(job({fmt::format("memory.budget={}", least)}))};
  EXPECT_LE(tight.summary.peak_bytes, least);
  EXPECT_LT(split.last.max_pack_nodes + split.last.max_pack_edges,
            whole.last.max_pack_nodes + whole.last.max_pack_edges);
  for (const History* other : {&split, &tight}) {
    EXPECT_TRUE(other->summary.exact);
    for (size_t i = 0; i < whole.losses.size(); ++i) EXPECT_NEAR(other->losses[i], whole.losses[i], 1e-9) << i;
    for (const Score& score : whole.summary.test) EXPECT_NEAR(other->summary.test.of(score.name), score.value, 1e-12);
  }
}

TEST_P(EveryRanking, ResumesToTheSameBitsAndEvaluatesAlike) {
  const auto saved = [&](const char* name) {
    return job({"output=" + run(name).string(), "checkpoint.seconds=0", "memory.trace=true"});
  };
  const Summary summary = resume(saved("whole"));
  crash_at(saved("broken"), 2);
  crash_at(saved("broken"), 4);
  resume(saved("broken"));
  expect_same_run(run("broken"), run("whole"));
  EXPECT_NEAR(evaluate_run(run("whole")).of("test_loss"), summary.test.of("loss"), 1e-12);
}

TEST_P(EveryRanking, StaysCloseInBfloat16) {
  const History full{Trainer(job({"train.precision=float32"}))};
  const History rounded{Trainer(job({"train.precision=bfloat16"}))};
  for (size_t i = 0; i < full.losses.size(); ++i) EXPECT_NEAR(rounded.losses[i] / full.losses[i], 1, 0.05) << i;
}

TEST_P(RankingOnAGpu, GivesTheCpuLossesAndLists) {
  SKIP_WITHOUT_GPU();
  expect_cpu_losses(job({}));
  expect_cpu_losses(job(GetParam().to_split));
  const Config config = job({"output=" + run("run").string()});
  train(config, {.progress = false});
  EXPECT_EQ(predict(run("run"), config.data.path, {.overrides = {"device=cuda"}}).labels,
            predict(run("run"), config.data.path).labels);
}

TEST(RankingJobs, TwoRanksTrainAsOne) {
  SKIP_WITHOUT_MPI();
  const Scratch folder(links_of_both_kinds());
  folder.write("job.yaml", to_yaml(ranking_job(folder, false, ranking_variants[0].overrides)));
  const auto loss_on = [&](int ranks) {
    const Outcome outcome = mpirun(ranks, {program_path("graphfit"), "train", "job.yaml"}, folder.path());
    EXPECT_EQ(outcome.status, 0) << outcome.err;
    return Json::parse(outcome.out)["test_loss"].get<double>();
  };
  EXPECT_NEAR(loss_on(2), loss_on(1), 1e-9);
}

TEST(RankingJobs, ATableBeyondTheBudgetLiesInAFileAndLearnsTheSame) {
  const Scratch folder(Files{{"pairs.csv", tastes(6000, 4000, 1)}});
  const auto job = [&](const std::string& budget) {
    return ranking_job(folder, false,
                       {"model.embedding=512", "train={epochs: 1}", "batch.size=256",
                        "data.split={train: 0.98, val: 0.01}", "memory.budget=" + budget});
  };
  const History roomy{Trainer(job("2GiB"))};
  const History tight{Trainer(job("16MiB"))};
  EXPECT_GT(4 * tight.summary.parameters, 16 << 20);
  EXPECT_LE(tight.summary.peak_bytes, 16 << 20);
  EXPECT_GT(roomy.summary.peak_bytes, 16 * roomy.summary.parameters);
  EXPECT_NEAR(tight.losses[0], roomy.losses[0], 1e-6);
  EXPECT_NEAR(tight.losses.back(), roomy.losses.back(), 1e-3);
  EXPECT_THAT(plan(job("16MiB")).mapped, Contains(::testing::Field(&NamedBytes::name, "id_vectors")));
}

TEST(RankingJobs, AWarmStartGivesEachIdItsOwnVector) {
  const Scratch folder({{"pairs.csv", "user,item\na,x\nb,y\nb,x\n"}, {"later.csv", "user,item\nc,y\nb,x\na,y\n"}});
  const std::string run = (folder / "run").string();
  train(ranking_job(folder, false, {"data.split={train: 1}", "output=" + run}), {.progress = false});
  const Trainer later(ranking_job(
      folder, false,
      {"data.split={train: 1}", "data.path=" + (folder / "later.csv").string(), "train.start_from=" + run}));
  // The rows were a b x y, and are now c b a y x.
  EXPECT_TRUE(weights_of(later.model())
                  .at("input.vectors")
                  .slice(0, 1)
                  .equal(load_safetensors(folder / "run/weights.safetensors")
                             .at("input.vectors")
                             .index_select(0, at::tensor({1, 0, 3, 2}))));
}

TEST(RankingJobs, AStepDoesNotSeeItsOwnLinksIfTheyAreHidden) {
  const Scratch folder(links_of_both_kinds());
  for (const bool hides : {false, true}) {
    const Trainer trainer(
        ranking_job(folder, false, {"model.layers=[sage]", fmt::format("data.hide_step_links={}", hides)}));
    const Pack pack = trainer.loader().epoch(1)[0].pack(0);
    const Tensor edges = pack.graph.incoming().indices.to(at::kLong) * 1000 + pack.graph.edge_targets();
    const Tensor& rows = pack.wanted.rows;
    const Tensor own =
        at::cat({rows.select(1, 0) * 1000 + rows.select(1, 1), rows.select(1, 1) * 1000 + rows.select(1, 0)});
    EXPECT_EQ(at::isin(own, edges).sum().item<int>(), hides ? 0 : 128);
    EXPECT_EQ(pack.graph.num_edges(), 2 * trainer.data().train->count() - (hides ? 128 : 0));
  }
}

/// By source, its targets and then its basis.
std::map<std::string, std::vector<std::string>> lists_in(const Predictions& predictions) {
  std::map<std::string, std::vector<std::string>> lists;
  for (size_t row = 0; row < predictions.ids.size(); ++row)
    lists[predictions.ids[row]].push_back(predictions.labels[row]);
  for (size_t row = 0; row < predictions.ids.size(); ++row) {
    if (predictions.values[static_cast<int64_t>(row)][0].item<float>() == 1)
      lists[predictions.ids[row]].push_back(predictions.context[0].cells[row]);
  }
  return lists;
}

TEST(TopLists, HoldNewTargetsOfTheRightGroupAndMarkColdSources) {
  const std::string known = tastes(80, 64, 8);
  const Scratch folder({{"pairs.csv", known}, {"later.csv", known + "joiner,1,0\njoiner,5,0\nstranger,,0\n"}});
  for (const bool has_layers : {false, true}) {
    train(ranking_job(folder, false,
                      {has_layers ? "model.layers=[lightgcn]" : "model.penalty=0.01", "train.epochs=25",
                       "output=" + (folder / "run").string()}),
          {.overwrite = true, .progress = false});
    const Predictions predictions = predict(folder / "run", folder / "later.csv", {.top = 2});
    const auto lists = lists_in(predictions);
    EXPECT_EQ(lists.size(), 82);
    int right = 0;
    for (int user = 0; user < 80; ++user) {
      const std::vector<std::string>& own = lists.at(std::to_string(user));
      ASSERT_THAT(own, ElementsAre(::testing::_, ::testing::_, "learnt"));
      EXPECT_THAT(known, Not(HasSubstr(fmt::format("\n{},{},", user, own[0]))));
      right += std::stoi(own[0]) % 4 == user % 4 ? 1 : 0;
    }
    EXPECT_GE(right, 70);
    EXPECT_EQ(lists.at("stranger").back(), "popularity");
    EXPECT_EQ(lists.at("joiner").back(), has_layers ? "links" : "popularity");
    EXPECT_TRUE(!has_layers || std::stoi(lists.at("joiner")[0]) % 4 == 1);
    predictions.save(folder / "top.csv");
    EXPECT_THAT(read_file(folder / "top.csv"), ::testing::StartsWith("id,rank,prediction,score,basis\n0,1,"));
  }
  EXPECT_EQ(lists_in(predict(folder / "run", folder / "later.csv", {.top = 1000})).at("joiner").size(), 62 + 1);
  EXPECT_EQ(predict(folder / "run", folder / "later.csv", {.embeddings = true}).values.sizes(),
            at::IntArrayRef({82 + 64, 8}));
}

TEST(TopLists, ATripleWithNoTailIsAQuestion) {
  std::string triples = ring_triples();
  triples.erase(triples.find("e3\tr1\te5\n"), 9);
  const Scratch folder({{"triples.txt", triples}, {"asked.txt", triples + "e3\tr1\t\n"}});
  train(ranking_job(
            folder, true,
            {"model.embedding=16", "train.epochs=60", "data.split={train: 1}", "output=" + (folder / "run").string()}),
        {.progress = false});
  const Predictions answer = predict(folder / "run", folder / "asked.txt", {.top = 1});
  EXPECT_THAT(answer.labels, ElementsAre("e5"));
  EXPECT_THAT(answer.context.at(1).cells, ElementsAre("r1"));
  EXPECT_EQ(predict(folder / "run", folder / "triples.txt", {.top = 2}).ids.size(), 24 * 3 * 2);
}

TEST(TopLists, ANewSourceIsServedFromItsFeaturesAndANewTargetFromItsText) {
  const auto users = [](int count) {
    return lines_of("user,group,age", count,
                    [](int row) { return fmt::format("{},g{},{}", row, row % 4, 20 + row % 7); });
  };
  const auto items = [](int count) {
    return lines_of("item,title", count, [](int row) { return fmt::format("{},a kind{} thing", row, row % 4); });
  };
  const Scratch folder({{"ratings.csv", tastes(80, 32)}, {"users.csv", users(80)}, {"items.csv", items(32)}});
  const Warnings warnings;
  train(ranking_job(folder, false,
                    {"data.path=" + folder.path().string(),
                     "data.tables={ratings: {links: {user: users, item: items}, edge: [user, item]}}",
                     "data.tables.users={key: user}", "data.tables.items={key: item}",
                     "model={embedding: 8, encoder: {type: mean, input: items.title, width: 8}, layers: [linear]}",
                     "model.input_dropout=0.3", "train.epochs=20", "train.monitor=train_loss",
                     "output=" + (folder / "run").string()}),
        {.progress = false});
  EXPECT_THAT(warnings.text(), Not(HasSubstr("blank")));
  folder.write("users.csv", users(84));
  folder.write("items.csv", items(36));
  const auto lists = lists_in(predict(folder / "run", folder.path(), {.top = 9}));
  for (int user = 80; user < 84; ++user) {
    const std::vector<std::string>& own = lists.at(std::to_string(user));
    EXPECT_EQ(own.back(), "features");
    EXPECT_EQ(std::stoi(own[0]) % 4, user % 4);
    EXPECT_THAT(own, Contains(std::to_string(32 + user % 4)));
  }
}

}  // namespace
}  // namespace graphfit::test
