// Link prediction in time, on collections, beyond the budget, and on OGB's splits.

#include "extending/eight_packs.h"
#include "gpu/on_a_gpu.h"
#include "ranking/tastes.h"

namespace graphfit::test {
namespace {

/// People write back to whoever wrote to them a moment ago.
std::vector<std::string> messages(uint64_t seed, int first_day, int days) {
  RandomStream random{RandomKey(seed)};
  std::vector<std::string> rows;
  for (int day = first_day; day < first_day + days; day += 2) {
    const int64_t from = day < 60 ? day / 2 : random.below(30);
    const int64_t to = (from + 1 + random.below(29)) % 30;
    rows.insert(rows.end(), {fmt::format("p{},p{},{}", from, to, day), fmt::format("p{},p{},{}", to, from, day + 1)});
  }
  return rows;
}

std::string table_of_messages(const std::vector<std::string>& rows) {
  return fmt::format("source,target,day\n{}\n", fmt::join(rows, "\n"));
}

Config timed_links_job(const Scratch& folder, const Overrides& more = {}) {
  return job_on(folder / "log.csv", "edges: {time: day}",
                "task: link_prediction, model: {layers: [{type: sage, width: 8, repeat: 2}]}, sampler: {type: "
                "neighbor, fanout: 3, pick: latest}, "
                "batch: {size: 64}, metrics: [average_precision], train: {epochs: 4, precision: float64}",
                joined({steady_adam}, more));
}

TEST(TimedLinks, LearnFromEarlierEdgesAndNoOthers) {
  const std::vector<std::string> past = messages(0, 0, 400);
  const Scratch folder({{"log.csv", table_of_messages(past)}, {"pairs.csv", "source,target\np1,p2\np7,p3\np9,p20\n"}});
  const Summary summary =
      train(timed_links_job(folder, {"output=" + (folder / "run").string()}), {.progress = false}).summaries.at(0);
  EXPECT_GT(summary.test.of("average_precision"), 0.7);
  EXPECT_NEAR(evaluate_run(folder / "run").of("test_loss"), summary.test.of("loss"), 1e-12);

  const auto answers = [&](const std::vector<std::string>& rows, const char* time) {
    return predict(folder / "run", folder.write("other.csv", table_of_messages(rows)),
                   {.pairs = folder / "pairs.csv", .at = time})
        .values;
  };
  for (uint64_t seed = 1; seed < 4; ++seed) {
    std::vector<std::string> rows = joined({past.begin(), past.begin() + 200}, messages(seed, 200, 100));
    rows.emplace_back("p1,p2,200");
    EXPECT_TRUE(answers(rows, "200").equal(answers(past, "200")));
    EXPECT_FALSE(answers(rows, "201").equal(answers(past, "201")));
  }
  EXPECT_EQ(predict(folder / "run", folder / "log.csv").ids.at(1),
            past[1].substr(0, past[1].rfind(',')).replace(past[1].find(','), 1, ">"));
  expect_same_in_eight_packs(Trainer(timed_links_job(folder)), 64);
}

Config collection_links_job(const Overrides& more = {}) {
  return small_job(joined({"task=link_prediction", "model.layers.0.type=sage"}, more));
}

TEST(CollectionLinks, StayWithinTheirGraphsUnseenAndSplitExactly) {
  const Trainer trainer(collection_links_job());
  const auto pairs_of = [](const Graph& graph) {
    return graph.incoming().indices.to(at::kLong) * 10000 + graph.edge_targets();
  };
  for (const auto& examples : {trainer.data().train, trainer.data().test}) {
    const Pack pack = Loader(examples, nullptr, {.size = 16}).epoch(1)[0].pack(0);
    const Graph& pairs = pack.wanted.pairs.value();
    const Tensor graphs = pack.graph.node_graphs();
    EXPECT_TRUE(graphs.index_select(0, pairs.incoming().indices).equal(graphs.index_select(0, pairs.edge_targets())));
    const Tensor is_seen = at::isin(pairs_of(pairs), pairs_of(pack.graph));
    EXPECT_TRUE(
        is_seen.equal(pack.targets.flatten().gt(0) & at::full({}, examples == trainer.data().train, at::kBool)));
    EXPECT_NEAR(pack.targets.mean().item<double>(), 0.5, 0.05);
  }
  expect_same_in_eight_packs(trainer);
}

TEST(CollectionLinks, PredictPairsByGraph) {
  Files files = rings(6, 12);
  const Scratch folder(files);
  train(rings_job(folder, "link_prediction", {"device=cpu", "output=" + (folder / "run").string()}),
        {.progress = false});
  const Predictions own = predict(folder / "run", folder.path());
  const size_t last = own.ids.size() - 1;
  const Scratch asked(Files{{"pairs.csv", fmt::format("graph,source,target\n{},{}\n", own.context.at(0).cells[last],
                                                      fmt::join(split_text(own.ids[last], '>'), ","))}});
  EXPECT_NEAR(predict(folder / "run", folder.path(), {.pairs = asked / "pairs.csv"}).values.item<double>(),
              own.values[-1].item<double>(), 1e-6);
}

TEST_F(OnAGpu, LinksInTimeAndInCollectionsGiveTheCpuLosses) {
  const Scratch folder(Files{{"log.csv", table_of_messages(messages(0, 0, 120))}});
  expect_cpu_losses(timed_links_job(folder));
  expect_cpu_losses(collection_links_job({"batch.max_nodes=100"}));
}

TEST(ConvertedLinks, TrainBySamplingInLessThanTheirEdgesTake) {
  constexpr int64_t edges = 1'200'000;
  const auto dataset = [&] {
    at::manual_seed(0);
    DatasetBuilder builder;
    builder.add_numeric(Level::node, "x", at::randn({20'000, 2}));
    return std::move(builder).build(at::randint(20'000, {edges}), at::randint(20'000, {edges}), 20'000);
  };
  const Scratch folder;
  convert(dataset(), folder / "converted");
  const auto job = [&](const std::string& budget) {
    return job_on(
        folder / "converted", "split: {train: 0.999, val: 0.001}",
        "task: link_prediction, model: {layers: [{type: sage, width: 4}]}, sampler: {type: neighbor, fanout: 2}, "
        "batch: {size: 256}, train: {precision: float64}, memory: {budget: " +
            budget + "}");
  };
  const auto first_loss = [](const Trainer& trainer) {
    return trainer.executor().accumulate(trainer.loader().epoch(1)[0]).loss;
  };
  const double mapped = first_loss(Trainer(job("4MiB")));
  EXPECT_NEAR(mapped, first_loss(Trainer(job("1GiB"), dataset())), 1e-9);
}

TEST(OgbLinks, TheirOwnPairsAndNegativesAreScored) {
  SKIP_WITHOUT_PYTHON();
  const Scratch folder(
      {{"raw/edge.csv", lines_of("", 300, [](int row) { return fmt::format("{},{}", row, (row + 1) % 300); })},
       {"raw/num-node-list.csv", "300\n"},
       {"raw/num-edge-list.csv", "300\n"},
       {"split/time/train.pt", ""},
       {"save.py", R"(import numpy as np, torch
pairs = lambda step, count: np.stack([np.arange(count) + 150, np.arange(count) + 150 + step], 1)
torch.save({"edge": pairs(2, 5), "edge_neg": pairs(90, 7), "year": np.ones(5)}, "split/time/valid.pt")
torch.save({"edge": pairs(3, 4), "edge_neg": pairs(80, 9)}, "split/time/test.pt", _use_new_zipfile_serialization=False)
)"}});
  ASSERT_EQ(run_program("python", {"save.py"}, folder.path()).status, 0);
  const Trainer trainer(
      job_on(folder.path(), "undirected: true", "task: link_prediction, model: {layers: [{type: gcn, width: 4}]}"));
  EXPECT_EQ(trainer.data().train->count(), 300);
  EXPECT_EQ(trainer.data().val->count(), 5 + 7);
  const Pack pack = Loader(trainer.data().test, nullptr, {}).epoch(0)[0].pack(0);
  const Graph& pairs = pack.wanted.pairs.value();
  EXPECT_EQ(values_of(pairs.edge_targets() - pairs.incoming().indices), values_of(80 - 77 * pack.targets));
  EXPECT_EQ(pack.targets.size(0), 4 + 9);
}

}  // namespace
}  // namespace graphfit::test
