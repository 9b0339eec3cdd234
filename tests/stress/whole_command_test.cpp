// What the process takes, and not only what the allocator counts.

#include "stress/stress.h"
#include "support/jobs.h"

namespace graphfit::test {
namespace {

TEST_F(Stress, PredictionsLargerThanTheBudgetStreamToTheirFile) {
  write_ring(8000, 2000);
  const std::string budget = "memory.budget=24MiB";
  answer({"train", "job.yaml", budget});
  const Outcome outcome = graphfit({"predict", "run", "ring", "-o", "all.csv"});
  ASSERT_EQ(outcome.status, 0) << outcome.err;
  EXPECT_THAT(outcome.err, HasSubstr("8000 rows"));
  EXPECT_GT(fs::file_size(folder / "all.csv"), 100 * mebibyte);
  SKIP_UNDER_SANITIZERS();
  EXPECT_LT(growth_of(outcome), (24 + 32) * mebibyte);
}

TEST(PredictInParts, GivesTheRowsOfTheWholeInTheirOrder) {
  for (const std::string& task : tasks_on_rows()) {
    const Scratch folder(task == "link_prediction" ? rings(1, 400) : rings(30, 40));
    for (const std::string seeds : {"seed=0", "seed=[0, 1]"}) {
      const fs::path run =
          train(rings_job(folder, task, {"train.epochs=1", seeds, "output=" + (folder / "run").string()}),
                {.overwrite = true, .progress = false})
              .directory;
      const PredictOptions options{.overrides = {"batch.max_nodes=100"}};
      const Predictions whole = predict(run, folder.path(), options);
      std::vector<std::string> ids;
      std::vector<std::string> labels;
      std::vector<Tensor> values;
      const auto take = [&](const Predictions& part) {
        ids.insert(ids.end(), part.ids.begin(), part.ids.end());
        labels.insert(labels.end(), part.labels.begin(), part.labels.end());
        values.push_back(part.values.clone());
      };
      predict_in_parts(run, folder.path(), take, options);
      EXPECT_TRUE(values.size() > 1 || task == "link_prediction") << task;  // whose one graph gives all rows at once
      EXPECT_EQ(ids, whole.ids) << task;
      EXPECT_EQ(labels, whole.labels) << task;
      EXPECT_LT(relative_error(at::cat(values), whole.values), 1e-6) << task;
    }
  }
}

TEST_F(Stress, WhatTrainedAtItsMinimumBudgetPredictsThere) {
  const std::string nodes = lines_of("graph,id,x,label", 2400, [](int node) {
    return fmt::format("{},{},{},{}", std::min(node / 10, 40), node, node % 7, node % 2);
  });
  folder.write("ring/nodes.csv", nodes);
  folder.write("ring/edges.csv", lines_of("graph,source,target", 2400, [](int node) {
                 return fmt::format("{},{},{}", std::min(node / 10, 40), node, node - node % 10);
               }));
  for (const std::string layer : {"gcn", "gps"}) {
    for (const std::string oversize : {"error", "skip"}) {
      std::vector<std::string> job{fmt::format("model.layers=[{{type: {}, width: 128}}]", layer),
                                   "batch.oversize=" + oversize};
      const int64_t least = answer({"plan", "job.yaml", "--json", "memory.budget=1GiB"}, job)["min_budget_bytes"];
      job.push_back(fmt::format("memory.budget={}", least));
      answer({"train", "job.yaml", "--overwrite"}, job);
      const Outcome outcome = graphfit({"predict", "run", "ring"});
      EXPECT_EQ(outcome.status, 0) << layer << oversize << outcome.err;
      EXPECT_EQ(std::ranges::count(outcome.out, '\n'), 2401) << layer << oversize;
    }
  }
}

TEST_F(Stress, ARunWithFewLabelsPredictsAllRowsInItsMinimumBudget) {
  constexpr int nodes = 30'000;
  const auto label = [](int row) { return row % 300 == 0 ? std::to_string(row / 300 % 2) : ""; };
  folder.write("ring/nodes.csv", lines_of("id,x,label", nodes, [&](int node) {
                 return fmt::format("{},{},{}", node, node % 7, label(node));
               }));
  folder.write("ring/edges.csv", lines_of("source,target,label", nodes, [&](int node) {
                 return fmt::format("{},{},{}", node, (node + 1) % nodes, label(node));
               }));
  for (const std::string task : {"node_classification", "edge_classification", "link_prediction"}) {
    std::vector<std::string> job{"task=" + task, "data.features=[x]", "model.layers=[{type: gcn, width: 8}]"};
    const int64_t least = answer({"plan", "job.yaml", "--json"}, job)["min_budget_bytes"];
    job.push_back(fmt::format("memory.budget={}", least));
    answer({"train", "job.yaml", "--overwrite"}, job);
    const Outcome outcome = graphfit({"predict", "run", "ring"});
    EXPECT_EQ(std::ranges::count(outcome.out, '\n'), nodes + 1) << task << outcome.err;
  }
}

TEST_F(Stress, AnLstmOverTheSourcesOfAHubKeepsTheBudget) {
  write_ring(3000, 2);
  folder.write("ring/edges.csv",
               lines_of("source,target", 2999, [](int node) { return fmt::format("{},0", node + 1); }));
  const std::vector<std::string> job{"model.layers=[{type: sage, width: 16, reduce: lstm}]", "data.undirected=true",
                                     "memory.budget=8MiB"};
  const Outcome outcome = graphfit({"train", "job.yaml"}, job);
  ASSERT_EQ(outcome.status, 0) << outcome.err;
  SKIP_UNDER_SANITIZERS();
  EXPECT_LT(growth_of(outcome), (8 + 12) * mebibyte);
}

TEST_F(Stress, PlanListsWhatLiesOutsideTheBudget) {
  const auto outside = [&](int nodes) {
    write_ring(nodes, 3);
    const nlohmann::json plan = answer({"plan", "job.yaml", "--json"});
    int64_t sum = 0;
    for (const int64_t bytes : plan["outside"]) sum += bytes;
    EXPECT_EQ(sum, plan["outside_bytes"]);
    return sum;
  };
  const int64_t of_few = outside(150);
  const int64_t of_many = outside(200'000);
  EXPECT_THAT(graphfit({"plan", "job.yaml"}).out, HasSubstr("Outside the budget"));
  const Outcome outcome = graphfit({"train", "job.yaml"});
  EXPECT_EQ(outcome.status, 0) << outcome.err;
  SKIP_UNDER_SANITIZERS();
  EXPECT_GT(of_many, of_few + 4 * mebibyte);
  EXPECT_LT(growth_of(outcome), (64 + 32) * mebibyte + of_many);
}

TEST_F(Stress, LoadingATableTakesAtMostTwiceItsFinalSize) {
  constexpr int rows = 400'000;
  constexpr int columns = 50;
  std::string header = "label";
  for (int column = 0; column < columns; ++column) header += fmt::format(",c{}", column);
  folder.write("t.csv", lines_of(header, rows, [](int row) {
                 std::string line = row % 2 == 0 ? "a" : "b";
                 for (int column = 0; column < columns; ++column) line += fmt::format(",{}.25", (row + column) % 997);
                 return line;
               }));
  const Outcome outcome = graphfit({"convert", "t.csv", "converted"});
  EXPECT_EQ(outcome.status, 0) << outcome.err;
  SKIP_UNDER_SANITIZERS();
  EXPECT_LT(growth_of(outcome), 2 * sizeof(float) * rows * columns);
}

TEST_F(Stress, ATableOfManyColumnsTrains) {
  constexpr int columns = 20'000;
  const auto line = [](const std::string& first, const std::function<std::string(int)>& cell) {
    std::string text = first;
    for (int column = 0; column < columns; ++column) text += "," + cell(column);
    return text;
  };
  folder.write("t.csv",
               lines_of(line("label", [](int column) { return fmt::format("c{}", column); }), 20, [&](int row) {
                 return line(row % 2 == 0 ? "a" : "b", [&](int column) { return std::to_string((row + column) % 9); });
               }));
  EXPECT_EQ(answer({"train", "job.yaml", "data.path=t.csv", "model={}"})["parameters"], 2 * (columns + 1));
}

}  // namespace
}  // namespace graphfit::test
