#include <nlohmann/json.hpp>

#include "app/verdict.h"
#include "core/text.h"
#include "support/jobs.h"
#include "support/tables.h"
#include "tasks/links/non_edges.h"
#include "train/job.h"
#include "train/yardsticks/held_out.h"

namespace graphfit::test {
namespace {

double uniform_for(std::string_view name, int row) { return RandomStream(RandomKey(1).with(name).with(row)).uniform(); }

/// No target has anything to do with any input.
Files noise(int graphs, int nodes) {
  const auto columns = [](const std::string& level, int i) {
    const auto draw = [&](const char* name) { return uniform_for(level + name, i); };
    return fmt::format("{},{:d},{},{} {}", static_cast<int>(3 * draw("class") * draw("class")), draw("flag") < 0.3,
                       draw("value"), static_cast<int>(4 * draw("a")), draw("b") < 0.5 ? "x" : "y");
  };
  const auto graph_of = [&](int node) { return graphs > 1 ? fmt::format("{},", node / nodes) : ""; };
  const std::string first = graphs > 1 ? "graph," : "";
  Files files{{"nodes.csv", lines_of(first + "id,x,class,flag,value,words", graphs * nodes,
                                     [&](int i) {
                                       return fmt::format("{}{},{},{}", graph_of(i), i % nodes, uniform_for("x", i),
                                                          columns("node", i));
                                     })},
              {"edges.csv", lines_of(first + "source,target,class,flag,value,words", 2 * graphs * nodes, [&](int i) {
                 return fmt::format("{}{},{},{}", graph_of(i / 2), static_cast<int>(nodes * uniform_for("source", i)),
                                    static_cast<int>(nodes * uniform_for("target", i)), columns("edge", i));
               })}};
  if (graphs > 1)
    files["graphs.csv"] = lines_of("graph,class,flag,value,words", graphs,
                                   [&](int i) { return fmt::format("{},{}", i, columns("graph", i)); });
  return files;
}

Verdict first_verdict(const Config& config) { return verdicts_of({Trainer(config).fit()}).at(0); }

void expect_no_better_than_its_yardstick(const Verdict& verdict, const std::string& baseline) {
  EXPECT_EQ(verdict.baseline, baseline);
  EXPECT_LE(verdict.low, verdict.baseline_score);
  EXPECT_GE(verdict.high, verdict.baseline_score);
  EXPECT_LT(verdict.high - verdict.low, 0.35 * verdict.score);
  EXPECT_EQ(verdict.beats_baseline, false);
}

class NoSignal : public ::testing::TestWithParam<std::string> {};

TEST_P(NoSignal, GivesAScoreWithinItsIntervalOfTheYardstick) {
  const std::string& task = GetParam();
  const bool has_links = task == "link_prediction";
  const Scratch folder(task.starts_with("graph") ? noise(900, 2) : noise(1, 900));
  const char* target = task.ends_with("classification") ? "class"
                       : task.ends_with("label")        ? "flag"
                       : task.ends_with("sequence")     ? "words"
                                                        : "value";
  expect_no_better_than_its_yardstick(
      first_verdict(job_on(
          folder.path(), fmt::format("target: {}, features: [x], split: {{train: 0.5, val: 0.1, test: 0.4}}", target),
          fmt::format("task: {}, model: {{layers: [{{type: sage, width: 8}}]}}, batch: {{size: all}}, optimizer: "
                      "{{type: adam, lr: 0.03}}, train: {{epochs: 40, monitor: val_loss}}",
                      task),
          task.ends_with("sequence") ? std::vector<std::string>{"model.decoder.width=8"} : std::vector<std::string>())),
      has_links ? "popularity" : "constant");
}

std::vector<std::string> tasks_without_time() {
  std::vector<std::string> tasks = enum_names(Task());
  std::erase(tasks, "forecasting");
  return tasks;
}
INSTANTIATE_TEST_SUITE_P(EveryTask, NoSignal, ::testing::ValuesIn(tasks_without_time()),
                         [](const auto& task) { return task.param; });

std::string random_walks(int steps) {
  std::array<double, 3> places{60, 60, 60};
  return lines_of("t,a,b,c", steps, [&](int i) {
    for (int k = 0; k < 3; ++k) places.at(k) += uniform_for("walk", 3 * i + k) - 0.5;
    return fmt::format("{},{}", i, fmt::join(places, ","));
  });
}

constexpr const char* small_forecaster =
    "task: forecasting, model: {encoder: {type: gru, width: 4}, layers: [{type: gcn, width: 4}]}, train: {epochs: 6, "
    "schedule: cosine}";

TEST(NoSignalInTime, AForecastOfTheChangeIsAsGoodAsTheLastValue) {
  const Scratch folder({{"s.csv", random_walks(600)}, {"roads.csv", "from,to\na,b\nb,c\n"}});
  const Config config = job_on(
      folder / "s.csv",
      fmt::format("adjacency: '{}', window: 3, horizon: 2, forecast: change, split: {{time: t, val: 300, test: 400}}",
                  (folder / "roads.csv").string()),
      small_forecaster);
  Trainer trainer(config);
  EXPECT_EQ(trainer.data().test->count(), 199);
  expect_no_better_than_its_yardstick(verdicts_of({trainer.fit()}).at(0), "last_value");
  // Far outside what it was trained on, it still follows the last value.
  folder.write("s.csv", "t,a,b,c\n0,60,60,60\n1,60,60,60\n2,500,,700\n");
  EXPECT_LT(relative_error(predict(trainer, load_dataset(config.data)).values.flatten(),
                           to_tensor<double>({500, 500, 60, 60, 700, 700})),
            0.02);
}

TEST(Gaps, ZerosThatAreDeclaredBlankAreNeitherScoredNorRepeated) {
  const Scratch folder(
      {{"s.csv", lines_of("t,a", 100, [](int i) { return fmt::format("{},{}", i, i % 5 == 0 ? 0 : 60); })}});
  const auto of_last_value = [&](const std::string& keys) {
    return Trainer(job_on(folder / "s.csv", "window: 3" + keys,
                          "task: forecasting, model: {encoder: {type: gru, width: 2}}, train: {epochs: 1}"))
        .fit()
        .test.of("last_value_mae");
  };
  EXPECT_EQ(of_last_value(""), 24);
  EXPECT_EQ(of_last_value(", missing: {'*': [0]}"), 0);
}

TEST(Intervals, AreThoseOfABinomialAlsoThroughASample) {
  for (const int rows : {400, 400'000}) {
    HeldOut held_out(test_part, TargetKind::classes, {}, {{recipe<Accuracy>("accuracy"), {}}});
    held_out.add({0,
                  at::eye(2).index_select(0, at::zeros({rows}, at::kLong)),
                  at::arange(rows).remainder(5).eq(0).to(at::kLong),
                  {},
                  {}});
    EXPECT_EQ(held_out.kept().size() < rows, rows > 400);
    const std::vector<double> shifts =
        bootstrap(held_out.kept(), held_out.comparisons(), {std::identity(), rows}, RandomKey(0))[0].model;
    EXPECT_NEAR(to_tensor(shifts).std().item<double>() / std::sqrt(0.8 * 0.2 / rows), 1, 0.15);
  }
}

TEST(Intervals, AndTheWorstRowsAreTheSameUnderAnyCaps) {
  for (const auto& [task, target] : {std::pair("node_regression", "value"), {"edge_classification", "class"}}) {
    for (const int graphs : {1, 30}) {
      const Scratch folder(noise(graphs, 150 / graphs));
      const auto outcome = [&](const std::vector<std::string>& caps) {
        Trainer trainer(job_on(
            folder.path(), fmt::format("target: {}, features: [x], split: {{test: 0.4}}", target),
            fmt::format(
                "task: {}, model: {{layers: [{{type: sage, width: 4}}]}}, train: {{epochs: 1, precision: float64}}",
                task),
            caps));
        std::vector<double> figures = trainer.fit().yardsticks.at(0).model_shifts;
        for (const KeptRows::Row& row : job_of(trainer).held_out->worst())
          figures.push_back(static_cast<double>(row.number));
        return to_tensor(figures);
      };
      EXPECT_TRUE(outcome({}).allclose(outcome({"batch.max_edges=25"}), 0, 1e-6)) << task << graphs;
    }
  }
}

TEST(Popularity, IsThatOfEachPairsOwnEnds) {
  // Every link leads to one of three hubs, so degrees tell nearly all.
  const Scratch folder({{"edges.csv", lines_of("source,target", 400, [](int i) {
                           return fmt::format("n{},n{}", i / 2 + 3, (i / 2 + i % 2) % 3);
                         })}});
  EXPECT_GT(first_verdict(job_on(folder.path(), "bipartite: false",
                                 "task: link_prediction, model: {layers: [{type: gcn, width: 2}]}, train: {epochs: 1}"))
                .baseline_score,
            0.95);
}

TEST(TwoSides, NegativesAreExactlyThePairsAcrossThatAreNoLinks) {
  const NonEdges non_edges(6, to_tensor<int64_t>({1, 0, 3, 4}).view({2, 2}), to_tensor<int32_t>({1, 0, -1, 0, 1, 1}));
  EXPECT_THAT(non_edges.draw_distinct(99, RandomKey(0)),
              ::testing::UnorderedElementsAre(NonEdges::Pair(1, 4), NonEdges::Pair(1, 5), NonEdges::Pair(3, 0),
                                              NonEdges::Pair(3, 5)));
}

TEST(TwoSides, RandomLinksScoreByChanceAndFewOtherPairsAreCalledLinks) {
  const auto pair = [](const char* draw) {
    return [draw](int i) {
      return fmt::format("u{},m{}", static_cast<int>(200 * uniform_for(draw, 2 * i)),
                         static_cast<int>(20 * uniform_for(draw, 2 * i + 1)));
    };
  };
  const Scratch folder({{"data/edges.csv", lines_of("source,target", 900, pair("links"))}});
  const auto config = [&](const std::string& keys) {
    return job_on(folder / "data", "features: [id], undirected: true, split: {val: 0.2, test: 0.2}" + keys,
                  "task: link_prediction, model: {embedding: 16, layers: [{type: gcn, width: 16, repeat: 2}], norm: "
                  "layer}, train: {epochs: 30}");
  };
  EXPECT_GT(first_verdict(config(", bipartite: false")).score, 0.8);
  Trainer trainer(config(""));
  EXPECT_NEAR(trainer.fit().test.of("roc_auc"), 0.5, 0.08);
  const Dataset dataset = load_dataset(trainer.config().data);
  const std::string others = lines_of(
      "source,target", 500, [&](int i) { return fmt::format("{},m{}", split_text(pair("links")(i), ',')[0], i % 20); });
  const Predictions predictions = predict(trainer, dataset, {.pairs = folder.write("pairs.csv", others)});
  EXPECT_NEAR(predictions.values.mean().item<double>(), 0.5, 0.1);
  EXPECT_NEAR(std::ranges::count(predictions.labels, "1"), 250, 125);
}

/// One row in twenty is a fraud. `x` is the higher for those by `signal`.
std::string frauds(int rows, double signal) {
  return lines_of("key,x,label", rows, [&](int i) {
    return fmt::format("k{},{},{}", i, uniform_for("x", i) + (i % 20 == 0 ? signal : 0),
                       i % 20 == 0 ? "fraud" : "legit");
  });
}

nlohmann::json summary_of_run(Config config, const fs::path& run,
                              const RunOptions& options = {.overwrite = true, .progress = false}) {
  config.output = run;
  train(config, options);
  return nlohmann::json::parse(read_file(run / "summary.json"));
}

TEST(PositiveClass, IsTheNamedTheAffirmativeOrTheRarerOne) {
  const auto positive = [](std::vector<std::string> classes, std::vector<int64_t> counts,
                           const std::string& named = "") {
    return Schema{Task::node_classification,
                  {{.column = {.name = "label", .categories = std::move(classes)}, .positive = named}},
                  std::move(counts)}
        .positive_class();
  };
  EXPECT_EQ(positive({"fraud", "legit"}, {5, 95}), 0);
  EXPECT_EQ(positive({"fraud", "legit"}, {5, 95}, "legit"), 1);
  EXPECT_EQ(positive({"-1", "1"}, {5, 95}), 1);
  EXPECT_EQ(positive({"TRUE", "false"}, {95, 5}), 0);
  EXPECT_EQ(positive({"a", "b", "c"}, {1, 2, 3}), std::nullopt);
}

TEST(PositiveClass, NoiseGetsItsShareAsAveragePrecisionAndAWarning) {
  const Scratch folder({{"t.csv", frauds(2000, 0)}});
  const char* rest = "task: node_classification, model: {}, metrics: [average_precision], train: {epochs: 5}";
  const Warnings warnings;
  const nlohmann::json summary = summary_of_run(job_on(folder / "t.csv", "split: {test: 0.4}", rest), folder / "run");
  EXPECT_EQ(summary["positive_class"], "fraud");
  EXPECT_NEAR(summary["test_average_precision"], 0.06, 0.03);
  EXPECT_NEAR(summary["test_constant_average_precision"], 0.05, 0.002);
  EXPECT_THAT(warnings.text(), HasSubstr("does not clearly beat the constant predictor"));
  EXPECT_THAT(read_file(folder / "run/report.html"), HasSubstr("does not clearly beat"));
  EXPECT_GT(summary_of_run(job_on(folder / "t.csv", "positive: legit", rest), folder / "run")["test_average_precision"],
            0.9);
  EXPECT_THAT(error_of([&] { Trainer(job_on(folder / "t.csv", "positive: frod", rest)).fit(); }),
              HasSubstr("data.positive"));
}

TEST(Thresholds, PredictAndEvaluateDecideAsTheSummaryDid) {
  const Scratch folder({{"t.csv", frauds(2000, 0.5)}});
  const fs::path run = folder / "run";
  const nlohmann::json summary =
      summary_of_run(job_on(folder / "t.csv", "nodes: {id: key}, split: {val: 0.3, test: 0.3}",
                            "task: node_classification, model: {}, metrics: [roc_auc, precision, recall], threshold: "
                            "validation, optimizer: {type: adam, lr: 0.1}, train: {epochs: 40, monitor: val_loss}"),
                     run);
  const Predictions predictions = predict(run, folder / "t.csv", {.split = "test"});
  ASSERT_EQ(predictions.context.at(0).name, "key");
  double found = 0;
  for (size_t i = 0; i < predictions.ids.size(); ++i)
    found += predictions.labels[i] == "fraud" && std::stoi(predictions.context[0].cells[i].substr(1)) % 20 == 0 ? 1 : 0;
  EXPECT_GT(found, 8);
  EXPECT_DOUBLE_EQ(summary["test_recall"], found / 30);
  EXPECT_DOUBLE_EQ(summary["test_precision"],
                   found / static_cast<double>(std::ranges::count(predictions.labels, "fraud")));
  EXPECT_DOUBLE_EQ(evaluate_run(run).of("test_recall"), summary["test_recall"]);
  EXPECT_LT(summary["threshold"], 0.4);
  EXPECT_THAT(predict(run, folder / "t.csv", {.overrides = {"threshold=0.99"}}).labels, ::testing::Each("legit"));
  const std::string report = read_file(run / "report.html");
  size_t place = 0;
  for (const char* part : {"Scores on the test split", "Precision against recall, for fraud", "Calibration",
                           "The worst rows", "node k", "Memory"})
    ASSERT_NE(place = report.find(part, place), std::string::npos) << part;
  EXPECT_THAT(
      error_of([&] {
        Trainer(job_on(folder / "t.csv", "target: x", "task: node_regression, model: {}, threshold: 0.3")).fit();
      }),
      HasSubstr("threshold: is for two classes"));
}

TEST(BestEpoch, OfEqualScoresIsThatWithTheLowerLossAndTheLastGetsAWarning) {
  const Scratch folder(
      {{"t.csv", lines_of("x,label", 100, [](int i) { return fmt::format("{},{}", i % 2 * 2 - 1, i % 2); })}});
  const Warnings warnings;
  EXPECT_EQ(summary_of_run(
                job_on(folder / "t.csv", "",
                       "task: node_classification, model: {}, optimizer: {type: adam, lr: 0.3}, train: {epochs: 12}"),
                folder / "run")["best_epoch"],
            12);
  EXPECT_THAT(warnings.text(),
              AllOf(HasSubstr("the best epoch was the last"), Not(HasSubstr("does not clearly beat"))));
}

TEST(Compare, ShowsWhatTheEdgesEarnAndGoesWithResume) {
  // A node's class is that of the node before it.
  const auto class_of = [](int i) { return uniform_for("class", i % 300) < 0.5 ? 1 : 0; };
  const Scratch folder(
      {{"data/nodes.csv",
        lines_of("id,x,label", 300, [&](int i) { return fmt::format("{},{},{}", i, class_of(i), class_of(i + 299)); })},
       {"data/edges.csv", lines_of("source,target,kind", 300, [&](int i) {
          return fmt::format("{},{},{}", i, (i + 1) % 300, class_of(i + 299));
        })}});
  for (const auto& [task, target] : {std::pair("node", "label"), {"edge", "kind"}}) {
    const Config config =
        job_on(folder / "data", fmt::format("target: {}, features: [x], split: {{test: 0.3}}", target),
               fmt::format("task: {}_classification, model: {{layers: [{{type: sage, width: 8}}]}}, optimizer: {{type: "
                           "adam, lr: 0.1}}, train: {{epochs: 25}}",
                           task));
    const nlohmann::json summary =
        summary_of_run(config, folder / "run", {.overwrite = true, .progress = false, .compare = true});
    EXPECT_GT(summary["test_accuracy"], 0.95);
    EXPECT_LT(summary["test_without_edges_accuracy"], 0.7);
    EXPECT_EQ(summary_of_run(config, folder / "run",
                             {.resume = true, .progress = false, .compare = true})["test_without_edges_accuracy"],
              summary["test_without_edges_accuracy"]);
  }
  EXPECT_THAT(
      error_of([&] { summary_of_run(job_on(folder / "data/nodes.csv", ""), folder / "other", {.compare = true}); }),
      HasSubstr("this data has none"));
  EXPECT_FALSE(fs::exists(folder / "other"));
}

TEST(Intervals, CountAGroupOrAnEdgeAndItsReverseOnce) {
  const auto spread = [](const Config& config) {
    return to_tensor(Trainer(config).fit().yardsticks.at(0).model_shifts).std().item<double>();
  };
  const auto tenfold = [](int i) { return fmt::format("{0},{1},{0},{2}", i / 10, 1000 + i, uniform_for("y", i / 10)); };
  const Scratch folder({{"edges.csv", lines_of("source,target,who,label", 2000, tenfold)}});
  const auto job = [&](const std::string& keys) {
    return job_on(folder.path(), "exclude: [who], " + keys,
                  "task: edge_regression, model: {layers: [{type: linear, width: 2}]}, train: {epochs: 1}");
  };
  const double of_rows = spread(job("split: {test: 0.5}"));
  EXPECT_NEAR(spread(job("split: {test: 0.5}, undirected: true")) / of_rows, 1, 0.2);
  EXPECT_NEAR(spread(job("split: {test: 0.5, group: who}")) / of_rows, std::sqrt(10), 0.9);
}

TEST(Pairs, OfATaskOnEdgesGetWhatTheyWouldAsEdges) {
  const Scratch folder({{"data/edges.csv", lines_of("user_id,item_id,label", 200, [](int i) {
                           return fmt::format("{},{},{}", i % 20, i % 19, i % 5);
                         })}});
  Trainer trainer(
      job_on(folder / "data", "bipartite: true, undirected: true, features: [id]",
             "task: edge_regression, model: {embedding: 4, layers: [{type: sage, width: 4}]}, train: {epochs: 2}"));
  trainer.fit();
  const Dataset dataset = load_dataset(trainer.config().data);
  const Tensor of_pairs =
      predict(trainer, dataset, {.pairs = folder.write("pairs.csv", "source,target\n7,7\n0,1\n")}).values;
  EXPECT_LT(relative_error(of_pairs, predict(trainer, dataset).values.index_select(0, to_tensor<int64_t>({7, 20}))),
            1e-5);
  const Warnings warnings;
  predict(trainer, load_with(folder.write("few.csv", "user_id,item_id\n7,7\n"), "bipartite: true, features: [id]"));
  EXPECT_THAT(warnings.text(), HasSubstr("--pairs"));
}

TEST(PositiveClass, IsTheSameInEveryFold) {
  const Scratch folder({{"t.csv", lines_of("x,label", 102, [](int i) {
                           return fmt::format("{},{}", uniform_for("x", i), i % 2 == 0 ? "cat" : "dog");
                         })}});
  Config config =
      job_on(folder / "t.csv", "split: {folds: 8}", "task: node_classification, model: {}, train: {epochs: 1}");
  config.output = folder / "run";
  std::set<std::string> classes;
  const RunResult result = train(config, {.progress = false});
  for (const Summary& run : result.summaries) classes.insert(run.decisions.at(0).positive_class);
  EXPECT_EQ(classes.size(), 1U);
}

}  // namespace
}  // namespace graphfit::test
