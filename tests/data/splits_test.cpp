#include <set>

#include "support/checks.h"
#include "support/files.h"
#include "support/graphs.h"

namespace graphfit::test {
namespace {

std::vector<int64_t> members_of(const Examples& examples) {
  std::vector<int64_t> rows(examples.count());
  for (int64_t i = 0; i < examples.count(); ++i) rows[i] = examples.row(i);
  return rows;
}

Dataset labelled_nodes(const Tensor& labels) {
  DatasetBuilder builder;
  builder.add_numeric(Level::node, "label", labels);
  return std::move(builder).build(at::empty({0}, at::kInt), at::empty({0}, at::kInt), labels.numel());
}

TEST(Folds, TestEachExampleOnceAndAreStratified) {
  const Dataset dataset = labelled_nodes(at::arange(203).remainder(10).eq(0));
  std::multiset<int64_t> tested;
  for (int64_t fold = 0; fold < 5; ++fold) {
    const PreparedData data =
        prepare(dataset, {.split = SplitOptions{.folds = 5, .fold = fold}}, Task::node_classification);
    const auto rows = members_of(*data.test);
    EXPECT_NEAR(std::ranges::count_if(rows, [](int64_t row) { return row % 10 == 0; }), 4.2, 1);
    EXPECT_EQ(data.val->count(), 20);
    EXPECT_EQ(data.train->count() + data.val->count() + data.test->count(), 203);
    tested.insert(rows.begin(), rows.end());
  }
  EXPECT_EQ(tested.size(), 203U);
  EXPECT_EQ(std::ranges::adjacent_find(tested), tested.end());
}

TEST(Folds, InRegressionEachHasEveryDecile) {
  const PreparedData data =
      prepare(labelled_nodes(at::arange(100)), {.split = SplitOptions{.folds = 10, .fold = 3}}, Task::node_regression);
  std::set<int64_t> deciles;
  for (const int64_t row : members_of(*data.test)) deciles.insert(row / 10);
  EXPECT_EQ(deciles.size(), 10U);
}

TEST(SplitFiles, ReadAlikeInEachForm) {
  const Scratch folder(
      {{"plain.json",
        "\xEF\xBB\xBF"
        R"({"train": [0, "3"], "val": [1], "test": [2], "name": "mine"})"},
       {"nested.json", R"([{"train": [1]}, {"test": [2], "model_selection": [{"train": [3, 0], "validation": [1]}]}])"},
       {"suffixed.json", R"({"train_idx": [0, 3], "valid_idx": [1], "test_idx": [2]})"},
       {"table.csv", "ID;Split\n3;train\n1;Valid\n2;test\n0;train\n4;\n"},
       {"parts/train.csv", "0\r\n3\r\n"},
       {"parts/valid.txt", "1\n"},
       {"parts/test.csv", "2\n\n"}});
  for (const std::string name : {"plain.json", "nested.json", "suffixed.json", "table.csv", "parts"}) {
    const PreparedData data =
        prepare(labelled_nodes(at::arange(5)),
                {.split = SplitOptions{.fold = name == "nested.json" ? 1 : 0, .file = folder / name}},
                Task::node_classification);
    EXPECT_THAT(members_of(*data.train), ElementsAre(0, 3)) << name;
    EXPECT_THAT(members_of(*data.val), ElementsAre(1)) << name;
    EXPECT_THAT(members_of(*data.test), ElementsAre(2)) << name;
  }
}

TEST(SplitFiles, UseTheDatasIdsAndExplainMistakes) {
  const Scratch folder(Files{{"nodes.csv", "id,label\n7,a\n007,b\n"}});
  const auto split = [&](const std::string& json, int64_t fold = 0) {
    return prepare(read_dataset(folder / "nodes.csv"),
                   {.split = SplitOptions{.fold = fold, .file = folder.write("s.json", json)}},
                   Task::node_classification);
  };
  EXPECT_THAT(members_of(*split(R"({"train": ["007"], "test": [7]})").train), ElementsAre(1));
  EXPECT_THAT(error_of([&] { split(R"({"train": [0]})"); }), Mentions("s.json", "node \"0\"", "such as \"7\""));
  EXPECT_THAT(error_of([&] { split(R"({"train": [7], "test": [7]})"); }), HasSubstr("in two parts"));
  EXPECT_THAT(error_of([&] { split(R"({"trian": [7]})"); }), HasSubstr("Did you mean \"train\"?"));
  EXPECT_THAT(error_of([&] { split(R"({"train": [true]})"); }), HasSubstr("holds \"true\""));
  EXPECT_THAT(error_of([&] { split(R"({"train": [7])"); }), Mentions("not valid JSON", "line"));
  EXPECT_THAT(error_of([&] { split(R"({"train": [7]})", 1); }), HasSubstr("holds 1 split"));
}

}  // namespace
}  // namespace graphfit::test
