#include <set>

#include "sequences/sequences.h"

namespace graphfit::test {
namespace {

/// At step t, a is t and b is 1000 - 2 t.
std::string ramps(int steps) {
  std::string table = "date,a,b\n";
  for (int t = 0; t < steps; ++t) table += fmt::format("{}-01-01,{},{}\n", 1900 + t, t, 1000 - 2 * t);
  return table;
}

PreparedData forecast_of(const Scratch& folder, const std::vector<std::string>& overrides) {
  const Config config = job_in(
      folder, "data: {path: table.csv, window: 4, horizon: 2}\ntask: forecasting\nmodel: {encoder: gru}", overrides);
  return prepare(load_dataset(config.data), config.data, config.task);
}

Pack all_windows(const std::shared_ptr<const Examples>& examples) {
  return Loader(examples, nullptr, {.size = BatchSize::all()}).epoch(0)[0].pack(0);
}

TEST(Forecasting, AWindowIsAViewOfScaledStepsAndItsTargetsFollowItInTheDatasUnits) {
  const Scratch folder(Files{{"table.csv", ramps(100)}});
  const PreparedData data = forecast_of(folder, {"data.scaling=min_max", "data.target=b"});
  EXPECT_THAT((std::vector{data.train->count(), data.val->count(), data.test->count()}), ElementsAre(75, 9, 9));
  const Pack pack = all_windows(data.test);
  const Tensor pool = pack.graph.attributes().pools.at(attribute::sequence(0));
  EXPECT_TRUE(pool.is_same(data.graph.attributes().pools.at(attribute::sequence(0))));
  EXPECT_THAT(values_of(pack.graph.attribute(Level::node, attribute::sequence(0))[1]), ElementsAre(87, 4));
  EXPECT_LT(relative_error(pool[87], at::tensor({87.0 / 79, 1 - 87.0 / 79})), 1e-6) << "training has the steps 0 to 79";
  EXPECT_THAT(values_of(pack.targets.slice(0, 0, 4)), ElementsAre(820, 818, 818, 816));
  EXPECT_THAT(values_of(pack.baseline.slice(0, 0, 4)), ElementsAre(822, 822, 820, 820));
}

TEST(Forecasting, EachFoldTestsOnWhatComesAfterItsTrainingAndNoStepIsTestedTwice) {
  const Scratch folder(Files{{"table.csv", ramps(200)}});
  double tested_until = 0;
  for (int fold = 0; fold < 4; ++fold) {
    const PreparedData data =
        forecast_of(folder, {fmt::format("data.split={{folds: 4, fold: {}}}", fold), "data.target=a"});
    const auto range = [](const auto& part) {
      return values_of(at::stack({all_windows(part).targets.min(), all_windows(part).targets.max()}));
    };
    EXPECT_LT(range(data.train)[1], range(data.val)[0]);
    EXPECT_LT(range(data.val)[1], range(data.test)[0]);
    EXPECT_GT(range(data.test)[0], std::exchange(tested_until, range(data.test)[1]));
  }
  EXPECT_EQ(tested_until, 199);
}

TEST(Forecasting, ColumnsBecomeNodesUnderEachFormOfAdjacency) {
  for (const std::string adjacency :
       {"0,0.5\n0,0\n", "a,b\n0,0.5\n0,0\n", ",b,a\nb,0,0\na,0.5,0\n", ",0,1\n0,0,0.5\n1,0,0\n", "0;0,5\r\n0;0\r\n",
        "0.0e0 5.0e-1\n0 0\n", "A,B\n0,0.5\n0,0\n", "from,to,weight\na,b,0.5\n", "Target,Source,weight\nb,a,0.5\n"}) {
    const Scratch folder({{"table.csv", ramps(100)}, {"graph.csv", adjacency}});
    const PreparedData data = forecast_of(
        folder, {"data.adjacency=" + (folder / "graph.csv").string(), "data.transforms=reverse_cuthill_mckee"});
    const Tensor rows = data.node_rows.defined() ? data.node_rows : at::arange(2);
    const Tensor weights = dense_adjacency(data.graph, data.graph.attribute(Level::edge, attribute::weight));
    EXPECT_THAT(values_of(weights.index_select(0, rows).index_select(1, rows)), ElementsAre(0, 0, 0.5, 0)) << adjacency;
    EXPECT_THAT(values_of(all_windows(data.test).targets.slice(0, 0, 4).view({2, 2}).index_select(0, rows)),
                ElementsAre(90, 91, 820, 818));
  }
}

TEST(Forecasting, PandasNumbersAreNotMistakenForNumberedNodes) {
  std::string table = "1,2,3\n";
  for (int step = 0; step < 30; ++step) table += "4,5,6\n";
  const Scratch folder({{"table.csv", table}, {"graph.csv", ",0,1,2\n0,0,1,0\n1,0,0,1\n2,0,0,0\n"}});
  EXPECT_THAT(
      values_of(dense_adjacency(forecast_of(folder, {"data.adjacency=" + (folder / "graph.csv").string()}).graph)),
      ElementsAre(0, 0, 0, 1, 0, 0, 0, 1, 0));
}

TEST(Forecasting, TimeMustRiseHoweverItIsSpelt) {
  const auto outcome = [](const std::string& header, const std::vector<std::string>& rows,
                          const std::string& change = "seed=0") {
    const Scratch folder(Files{{"table.csv", fmt::format("{},v\n{},1\n", header, fmt::join(rows, ",1\n"))}});
    std::string series;
    const std::string error = error_of([&] {
      series = fmt::to_string(fmt::join(
          forecast_of(folder,
                      {"data={path: " + (folder / "table.csv").string() + ", window: 1, split: {train: 1}}", change})
              .schema.sequences[0]
              .columns,
          " "));
    });
    return series.empty() ? error : series;
  };
  EXPECT_EQ(outcome("Date,Time", {"2020-01-01,9:00", "2020-01-01,10:00", "2020-01-02,0:00"}), "v");
  EXPECT_EQ(outcome("date,T", {"31/01/2020,9", "01/02/2020,3"}), "T v");
  EXPECT_EQ(outcome("date", {"12/31/2019", "01/02/2020"}), "v");
  EXPECT_EQ(outcome("Year,hour", {"1999,23", "1999,0", "2000,1"}), "v");
  EXPECT_EQ(outcome("t", {"2", "1"}, "data.time=[]"), "t v");
  EXPECT_THAT(outcome("date", {"04/29/2024", "04/28/2024"}), Mentions("data row 2", "04/28/2024", "oldest first"));
  EXPECT_THAT(outcome("day", {"2020/01/02", "2020/01/01"}), HasSubstr("oldest first"));
  EXPECT_THAT(outcome("date", {"2020-01-01", "2020-01-01"}), HasSubstr("a column for each"));
  EXPECT_THAT(outcome("date", {"2020-01-01", "2020-01-02", "Total"}), Mentions("data row 3", "\"Total\""));
}

TEST(Forecasting, AGapIsNoTargetAndTheBaselineLooksPastIt) {
  const Scratch folder(Files{{"table.csv", "t,a\n0,1\n1,2\n2,3\n3,\n4,5\n5,NA\n6,\n7,\n"}});
  const PreparedData data = forecast_of(folder, {"data.split={train: 1}"});
  ASSERT_EQ(data.train->count(), 1);
  const Pack pack = all_windows(data.train);
  EXPECT_THAT(values_of(pack.targets.nan_to_num(-1)), ElementsAre(5, -1));
  EXPECT_THAT(values_of(pack.baseline), ElementsAre(3, 3));
  EXPECT_TRUE(pack.graph.attributes().pools.begin()->second.isfinite().all().item<bool>());
}

TEST(Forecasting, BeatsTheLastValueAndEvaluatesToTheSameScores) {
  const Scratch folder;
  const Config config = job_in(folder,
                               "data: {generate: {type: waves, rows: 800}, horizon: 2}\ntask: forecasting\nmodel: "
                               "{encoder: {type: lstm, width: 32}}\ntrain: {epochs: 8}");
  const Scores test = train(config, {.progress = false}).summaries[0].test;
  EXPECT_LT(test.of("rmse"), 0.7 * test.of("last_value_rmse"));
  EXPECT_NEAR(evaluate_run(folder / "run").of("test_rmse"), test.of("rmse"), 1e-5);
}

TEST(Forecasting, MistakesAreExplained) {
  const auto error = [](const std::string& table, const std::vector<std::string>& overrides,
                        const std::string& adjacency = "") {
    const Scratch folder({{"table.csv", table}, {"graph.csv", adjacency}});
    return error_of([&] {
      forecast_of(folder,
                  adjacency.empty() ? overrides : std::vector{"data.adjacency=" + (folder / "graph.csv").string()});
    });
  };
  EXPECT_THAT(error(ramps(6), {}), Mentions("need 6 steps", "data.window"));
  EXPECT_THAT(error(ramps(50), {"data.target=c"}), Mentions("data.target", "no series \"c\""));
  EXPECT_THAT(error(ramps(50), {"model.encoder=[]"}), HasSubstr("needs model.encoder"));
  EXPECT_THAT(error("date,a\n2020-01-02,1\n2020-01-01,2\n", {}), Mentions("\"date\"", "oldest first"));
  EXPECT_THAT(error("a,split\n1,train\n2,test\n3,train\n", {}), HasSubstr("see the future"));
  EXPECT_THAT(error(ramps(50), {}, "1\n"), Mentions("graph.csv", "2 nodes"));
  EXPECT_THAT(error(ramps(50), {}, "source,target\na,c\n"), Mentions("graph.csv:2", "node \"c\""));
}

TEST(Forecasting, ReadsAGraphWithSeriesFromJson) {
  const Scratch folder(
      Files{{"a.json", R"({"edges": [[0, 1]], "node_ids": {"y": 1, "x": 0}, "FX": [[1, 2], [3, null], [5, 6]]})"},
            {"b.json", R"({"edges": [[0, 2]], "FX": [[1, 2]]})"}});
  const Dataset dataset = read_dataset(folder / "a.json");
  EXPECT_THAT(dataset.node_ids, ElementsAre("x", "y"));
  EXPECT_THAT(values_of(dataset.graph.attribute(Level::node, "series").nan_to_num()), ElementsAre(1, 3, 5, 2, 0, 6));
  EXPECT_THAT(error_of([&] { read_dataset(folder / "b.json"); }), Mentions("b.json", "does not exist"));
}

TEST(Forecasting, ThePublicSeriesHaveTheirShapesAndTheKnownBaseline) {
  SKIP_WITHOUT_DATA("temporal");
  EXPECT_THAT(read_dataset(public_data("temporal/chickenpox.json")).graph.attribute(Level::node, "series").sizes(),
              ElementsAre(20, 521));
  const Config config = load_config(source_path("configs/los_angeles.yaml"),
                                    {"data.path=" + public_data("temporal/los_speed.csv").string(),
                                     "data.adjacency=" + public_data("temporal/los_adj.csv").string()});
  const PreparedData data = prepare(load_dataset(config.data), config.data, config.task);
  EXPECT_EQ(data.graph.num_nodes(), 207);
  const Pack pack = all_windows(data.test);
  EXPECT_NEAR((pack.targets - pack.baseline).square().mean().sqrt().item<double>(), 5.54, 0.03);
}

}  // namespace
}  // namespace graphfit::test
