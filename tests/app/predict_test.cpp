#include "app/init/first_config.h"
#include "io/csv.h"
#include "io/numpy.h"
#include "support/checks.h"
#include "support/files.h"

namespace graphfit::test {
namespace {

class Predict : public ::testing::Test {
 protected:
  Summary train_on(const fs::path& data, const std::string& yaml, std::vector<std::string> overrides = {}) {
    overrides.insert(overrides.begin(),
                     {"data.path=" + data.string(), "device=cpu", "train.epochs=5", "output=" + run.string()});
    return train(load_config(folder.write("job.yaml", yaml), overrides), {.overwrite = true, .progress = false})
        .summaries[0];
  }

  /// A column of a table by its ids.
  static std::map<std::string, std::string> column_of(const fs::path& file, const char* id, const char* column) {
    const Table table = read_csv(open_file(file));
    std::map<std::string, std::string> cells;
    for (int64_t row = 0; row < table.rows(); ++row)
      cells.emplace(table.cell(row, table.require(id)), table.cell(row, table.require(column)));
    return cells;
  }

  static double accuracy(const Predictions& predictions, const std::map<std::string, std::string>& truth) {
    double right = 0;
    for (size_t i = 0; i < predictions.ids.size(); ++i)
      right += truth.at(predictions.ids[i]) == predictions.labels[i] ? 1 : 0;
    return right / static_cast<double>(predictions.ids.size());
  }

  Scratch folder;
  fs::path run = folder / "run";
  fs::path papers = source_path("datasets/papers");
  fs::path shapes = source_path("datasets/shapes");
  std::string of_nodes = read_file(source_path("examples/node_classification.yaml"));
  std::string of_graphs =
      "{data: {transforms: degree}, task: graph_classification, model: {layers: {type: gin, width: 16, repeat: 2}, "
      "norm: batch}}";
};

TEST_F(Predict, ReproducesTheTestScoreOfNodesWhereverTransformsMoveThem) {
  const Summary summary =
      train_on(papers, of_nodes, {"data.transforms=reverse_cuthill_mckee", "metrics=accuracy", "train.monitor=null"});
  const auto truth = column_of(papers / "nodes.csv", "id", load_config(run / "config.yaml").data.target[0].c_str());
  EXPECT_DOUBLE_EQ(accuracy(predict(run, papers, {.split = "test"}), truth), summary.test.of("accuracy"));
  const Predictions all = predict(run, papers);
  EXPECT_EQ(all.ids, read_dataset(papers).node_ids);
  EXPECT_LT(relative_error(predict(run, papers, {.overrides = {"batch.max_edges=200"}}).values, all.values), 1e-5);
}

TEST_F(Predict, ReproducesTheTestScoreOfGraphsInAnyPacks) {
  const Summary summary = train_on(shapes, of_graphs);
  EXPECT_DOUBLE_EQ(
      accuracy(predict(run, shapes, {.split = "test"}), column_of(shapes / "graphs.csv", "graph", "label")),
      summary.test.of("accuracy"));
  // Some graphs break this cap, and stream.
  for (const bool embeddings : {false, true}) {
    const Predictions whole = predict(run, shapes, {embeddings});
    EXPECT_EQ(whole.values.sizes(), (at::IntArrayRef{80, embeddings ? 16 : 3}));
    EXPECT_LT(
        relative_error(predict(run, shapes, {.embeddings = embeddings, .overrides = {"batch.max_nodes=12"}}).values,
                       whole.values),
        1e-5);
  }
  EXPECT_THROW(predict(run, shapes, {.overrides = {"memory.budget=10KiB"}}), DoesNotFit);
}

TEST_F(Predict, TakesNewRowsWithNoLabelsAndUnseenValuesAndKeepsTheirTextAsText) {
  std::string rows = "id,kind,note,size,label\n";
  for (int i = 0; i < 60; ++i)
    rows += fmt::format("{},{},some {} words,{},{}\n", i, i % 2 == 0 ? "a" : "b", i % 3, i % 7,
                        i % 2 == 0 ? "=1+1" : "\"x, y\"");
  train_on(
      folder.write("old.csv", rows),
      "{data: {transforms: scale}, task: node_classification, model: {encoder: {type: gru, input: note, width: 4}}}",
      {"train.epochs=150"});
  const Warnings warnings;
  predict(run, folder.write("new.csv", "size;Note;ID;kind\n1;novel;007;a\n;some;@x;b\n2;;-5;zebra\n"))
      .save(folder / "out.csv");
  EXPECT_THAT(read_file(folder / "out.csv"),
              Mentions("id,prediction,p_=1+1,\"p_x, y\"\n007,'=1+1,0.", "\n'@x,\"x, y\",0.", "\n-5,"));
  EXPECT_THAT(warnings.text(), Mentions("\"kind\" has 1 value", "new.csv:3"));
  EXPECT_THAT(error_of([&] { predict(run, folder.write("few.csv", "kind,note\na,b\n")); }),
              Mentions("few.csv", "\"size\""));
}

TEST_F(Predict, GivesEachEdgeItsOwnValueAndScoresGivenPairs) {
  const char* yaml = "{data: {target: weight}, task: edge_regression, model: {layers: {type: sage, width: 8}}}";
  const Summary summary = train_on(papers, yaml);
  const Predictions tested = predict(run, papers, {.split = "test"});
  const Table edges = read_csv(open_file(papers / "edges.csv"));
  double error = 0;
  for (int64_t row = 0; row < edges.rows(); ++row) {
    const auto own = std::ranges::find(tested.ids, fmt::format("{}>{}", edges.cell(row, 0), edges.cell(row, 1)));
    if (own != tested.ids.end())
      error += std::abs(tested.values[own - tested.ids.begin()][0].item<double>() -
                        edges.number(row, edges.require("weight")).value());
  }
  EXPECT_NEAR(error / static_cast<double>(tested.ids.size()), summary.test.of("mae"), 1e-5);

  train_on(papers, yaml, {"task=link_prediction"});
  const Predictions nodes = predict(run, papers, {.embeddings = true});
  const fs::path pairs = folder.write(
      "pairs.csv", fmt::format("source,target\n{0},{1}\n{1},{2}\n", nodes.ids[3], nodes.ids[9], nodes.ids[0]));
  const Schema::Decision fitted = Schema::load(run / "schema.json").decision.value();
  const Tensor dots = at::stack({nodes.values[3].dot(nodes.values[9]), nodes.values[9].dot(nodes.values[0])});
  EXPECT_LT(relative_error(predict(run, papers, {.pairs = pairs}).values.flatten(),
                           (dots * fitted.slope + fitted.shift).sigmoid()),
            1e-5);
}

TEST_F(Predict, EdgesKeepTheirIdsAndOrderAndNoInputIsOverwritten) {
  std::string edges = "id,source,target,amount,label\n";
  std::vector<std::string> ids;
  for (int i = 0; i < 40; ++i)
    edges += fmt::format("{},{},{},{},{}\n", ids.emplace_back(fmt::format("tx{}", i)), i % 3, 9 - i % 4, i, i);
  const fs::path data = folder.write("data/edges.csv", edges).parent_path();
  train_on(data, "{data: {undirected: true}, task: edge_regression, model: {layers: {type: sage, width: 4}}}");
  folder.write("data/edges.csv", edges + "late,0,1,3,unknown\n");
  ids.emplace_back("late");
  EXPECT_EQ(predict(run, data).ids, ids);
  const auto status = [&](const fs::path& output) {
    return run_program("graphfit", {"predict", run, data, "-o", output}, folder.path()).status;
  };
  EXPECT_THAT((std::vector{status(data / "edges.csv"), status("out.csv"), status("out.csv")}), ElementsAre(2, 0, 0));
}

TEST_F(Predict, AMatrixWithNoNamesKeepsTheOrderThatItsSeriesHadInTheRun) {
  std::string rows = "a,b,c\n";
  std::string turned = "c,a,b\n";
  for (int i = 0; i < 60; ++i) {
    rows += fmt::format("{},{},{}\n", i % 2, i % 3, i % 7);
    turned += fmt::format("{2},{0},{1}\n", i % 2, i % 3, i % 7);
  }
  train_on(
      folder.write("s.csv", rows),
      "{data: {window: 3}, task: forecasting, model: {encoder: {type: gru, width: 4}, layers: {type: sage, width: 4}}}",
      {"data.adjacency=" + folder.write("a.csv", "0,1,0\n0,0,0\n1,0,0\n").string()});
  const Predictions other = predict(run, folder.write("turned.csv", turned));
  EXPECT_THAT(other.ids, ElementsAre("a", "b", "c"));
  EXPECT_TRUE(other.values.equal(predict(run, folder / "s.csv").values));
}

TEST_F(Predict, ForecastsTheStepsAfterTheLastAsEvaluationWould) {
  const auto table = [&](int steps) {
    std::string rows = "a\n";
    for (int step = 0; step < steps; ++step) rows += fmt::format("{}\n", 100 + step % 5);
    return folder.write(fmt::format("{}.csv", steps), rows);
  };
  const Summary summary = train_on(table(100),
                                   "{data: {window: 4, horizon: 2, split: {train: 0.98, val: 0, test: 0.02}}, task: "
                                   "forecasting, model: {encoder: {type: gru, width: 4}}}");
  const Predictions next = predict(run, table(98));
  EXPECT_THAT(next.context.at(0).cells, ElementsAre("1", "2"));
  EXPECT_NEAR((next.values.flatten() - to_tensor<float>({103, 104})).abs().mean().item<double>(),
              summary.test.of("mae"), 1e-4);
}

TEST_F(Predict, WritesTexts) {
  std::string rows = "kind,label\n";
  for (int i = 0; i < 40; ++i) rows += i % 2 == 0 ? "a,go left\n" : "b,stop\n";
  train_on(folder.write("old.csv", rows),
           "{data: {}, task: node_to_sequence, model: {decoder: {width: 16}}, train: {monitor: val_loss}}",
           {"train.epochs=60"});
  EXPECT_THAT(predict(run, folder.write("new.csv", "kind\nb\na\n")).labels, ElementsAre("stop", "go left"));
}

TEST_F(Predict, AveragesSeedsAndSavesEmbeddingsBesideTheirIds) {
  train_on(papers, "{data: {}, seed: [0, 1], task: node_classification, model: {layers: [{type: gcn, width: 8}, gcn]}}",
           {"data.target=" + load_config(source_path("examples/node_classification.yaml")).data.target[0]});
  EXPECT_LT(relative_error(predict(run, papers).values,
                           (predict(run / "seed-0", papers).values + predict(run / "seed-1", papers).values) / 2),
            1e-6);
  EXPECT_THAT(error_of([&] { predict(run, papers, {.embeddings = true}); }), HasSubstr("seed-0"));
  const Outcome outcome = run_program("graphfit", {"predict", run / "seed-0", papers, "-o", "z.npy"}, folder.path());
  ASSERT_EQ(outcome.status, 0) << outcome.err;
  EXPECT_EQ(read_npy(*open_file(folder / "z.npy")).numbers.sizes(), (at::IntArrayRef{240, 8}));
  EXPECT_EQ(read_csv(open_file(folder / "z.ids.csv")).cell(239, 0), read_dataset(papers).node_ids.back());
  EXPECT_THAT(read_file(run / "report.html"), Mentions("seed-1/report.html", "<polyline"));
}

TEST_F(Predict, TheReportEscapesLabelsAndTensorboardReadsTheEvents) {
  std::string rows = "x,label\n";
  for (int i = 0; i < 40; ++i) rows += fmt::format("{},{}\n", i % 2, i % 2 == 0 ? "<script>alert(1)</script>" : "b");
  const Summary summary =
      train_on(folder.write("t.csv", rows), "{data: {}, task: node_classification, model: {}, memory: {budget: 4MiB}}");
  EXPECT_THAT(read_file(run / "report.html"),
              AllOf(Mentions("&#60;script&#62;", "class=\"confusion\"", "<polyline", "budget", "epochs: 5"),
                    Not(HasSubstr("<script")), Not(HasSubstr("http:"))));
  SKIP_WITHOUT_PYTHON();
  const Outcome read = run_program("python", {"-c", R"(
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator
for event in EventAccumulator("run").Reload().Scalars("val_loss"): print(f"{event.step}:{event.value:.4f}")
)"},
                                   folder.path());
  EXPECT_THAT(read.out, Mentions("5:", fmt::format("{}:{:.4f}", summary.best_epoch, summary.val.of("loss"))))
      << read.err;
}

TEST_F(Predict, AFirstConfigFindsTheCommunitiesOfAGraphWithNoFeatures) {
  std::string dot = "graph {\n";
  for (int node = 0; node < 120; ++node)
    dot += fmt::format("{0} [group={1}]; {0} -- {{{2} {3} {4}}}\n", node, node % 3, (node + 3) % 120, (node + 9) % 120,
                       (node + 21) % 120);
  const fs::path data = folder.write("g.dot", dot + "}");
  EXPECT_GT(train_on(data, first_config({.path = data}, {}), {"train.epochs=50", "train.monitor=val_loss"})
                .test.of("accuracy"),
            0.9);
}

TEST_F(Predict, AFirstConfigTrainsAndPredictsAsItStands) {
  std::string series = "Date,a: b,c\n";
  std::string table = "no,\"x, y\",text,price\n";
  std::string links;
  for (int i = 1; i <= 28; ++i) {
    series += fmt::format("{} Feb 2023,{},{}\n", i, i % 4, i % 3);
    table += fmt::format("{},{},word {} of many,{}.5\n", i % 2 == 0 ? "on" : "off", 100 * i, i, i);
    links += fmt::format("n{} n{}\nn{} n{}\n", i, i + 1, i, i + 2);
  }
  using Case = std::tuple<fs::path, std::optional<std::string>, Task>;
  for (const auto& [data, target, task] :
       {Case{papers, {}, Task::node_classification}, Case{shapes, {}, Task::graph_classification},
        Case{folder.write("#series.csv", series), {}, Task::forecasting},
        Case{folder.write("t.csv", table), {}, Task::node_classification},
        Case{folder / "t.csv", "price", Task::node_regression},
        Case{folder.write("links.txt", links), {}, Task::link_prediction},
        Case{papers / "edges.csv", {}, Task::link_prediction}}) {
    const std::string yaml = first_config({.path = data}, target);
    SCOPED_TRACE(yaml);
    const Config config = load_config(folder.write("first.yaml", yaml), {"train.epochs=2", "output=" + run.string()});
    EXPECT_EQ(config.task, task);
    train(config, {.overwrite = true, .progress = false});
    EXPECT_TRUE(predict(run, data).values.isfinite().all().item<bool>());
  }
  EXPECT_THAT(error_of([&] { first_config({.path = folder.write("one.dot", "graph {a}")}, {}); }),
              HasSubstr("Add a column of labels"));
}

}  // namespace
}  // namespace graphfit::test
