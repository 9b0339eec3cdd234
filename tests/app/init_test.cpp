#include "app/init/first_config.h"
#include "support/tables.h"

namespace graphfit::test {
namespace {

Config first_for(const fs::path& path, const std::optional<std::string>& target = {}) {
  return parse_config(first_config({.path = path}, target), {"device=cpu"});
}

/// It trains as it stands, and leaves nothing to warn of.
void expect_a_quiet_start(const Config& config) {
  Config one = config;
  if (one.data.split && one.data.split->folds) one.data.split->fold = 0;
  one.train.epochs = 2;
  const Warnings warnings;
  Trainer(one).fit();
  EXPECT_EQ(warnings.text(), "");
}

TEST(Init, ALedgerGetsItsKeyTimesIdsAndRareClass) {
  RandomStream random{RandomKey(0)};
  const Scratch folder(
      {{"ledger.csv", lines_of("transaction_id,timestamp,account_id,amount,fee,category,is_fraud", 1500, [&](int i) {
          const int64_t account = random.below(300);
          const double amount = std::exp(9 * std::pow(random.uniform(), 3));
          const int64_t category = random.below(5);
          return fmt::format("T{},2024-{:02}-{:02} {}:15:00,{},{:.2f},{},kind{},{:d}", i, i / 500 + 1, i % 500 / 18 + 1,
                             i % 18, 100000 + account, amount, i % 7 == 0 ? "" : "0.5", category,
                             random.below(20) == 0);
        })}});
  const Config linked = first_for(folder / "ledger.csv");
  EXPECT_EQ(linked.data.tables.at("ledger").key, "transaction_id");
  EXPECT_EQ(linked.data.tables.at("ledger").links.at("account_id"), "accounts");
  EXPECT_EQ(linked.data.split->time, "timestamp");
  expect_a_quiet_start(linked);

  const Config config =
      parse_config(first_config({.path = folder / "ledger.csv", .nodes = TableOptions()}, {}), {"device=cpu"});
  const DataOptions& data = config.data;
  EXPECT_THAT(data.target, ElementsAre("is_fraud"));
  EXPECT_EQ(data.nodes->id, "transaction_id");
  EXPECT_EQ(data.types, (ColumnTypes{{"timestamp", ColumnType::time}, {"account_id", ColumnType::categorical}}));
  EXPECT_EQ(data.split->time, "timestamp");
  EXPECT_THAT(data.skewed, ElementsAre("amount"));
  EXPECT_EQ(data.repair.blank_numbers, Repairs::BlankNumbers::flag);
  EXPECT_EQ(data.positive, "1");
  EXPECT_EQ(config.metrics[0].name(), "average_precision");
  EXPECT_TRUE(config.threshold.from_validation && config.model.embedding && config.model.encoder.empty());
  expect_a_quiet_start(config);
}

TEST(Init, UsersAndItemsGetTwoSidesAndBothDirections) {
  const Scratch folder({{"edges.csv", lines_of("user_id,item_id,rating", 200, [](int i) {
                           return fmt::format("{},{},{}", i % 31, i * 7 % 29, i % 5);
                         })}});
  const Config config = first_for(folder.path());
  EXPECT_EQ(config.task, Task::link_prediction);
  EXPECT_TRUE(config.data.bipartite == true && config.data.undirected);
  EXPECT_EQ(load_dataset(config.data).graph.num_nodes(), 60);
  expect_a_quiet_start(config);
}

TEST(Init, BondsListedOnceGoBothWaysAndFewGraphsGetFolds) {
  const Scratch folder(
      {{"graphs.csv", lines_of("graph,label", 40, [](int i) { return fmt::format("{},{}", i, i % 2); })},
       {"edges.csv",
        lines_of("graph,source,target", 80, [](int i) { return fmt::format("{},0,{}", i / 2, i % 2 + 1); })}});
  const Config config = first_for(folder.path());
  EXPECT_TRUE(config.data.undirected);
  EXPECT_EQ(config.data.split->folds, 5);
}

TEST(Init, NamesTheFilesWithTheirReasonsAndTakesUnknownForABlank) {
  const Scratch folder(
      {{"a_features.csv",
        lines_of("", 60, [](int i) { return fmt::format("{},{},0.{}", 1000 + i * 7 % 60, i % 3 + 1, i + 5); })},
       {"a_edgelist.csv", lines_of("txId1,txId2", 59, [](int i) { return fmt::format("{},{}", 1000 + i, 1001 + i); })},
       {"a_classes.csv",
        lines_of("txId,class", 60,
                 [](int i) { return fmt::format("{},{}", 1000 + i, i % 3 == 0 ? "unknown" : std::to_string(i % 3)); })},
       {"notes.csv", "topic\nsome\n"}});
  const std::string text = first_config({.path = folder.path()}, {});
  EXPECT_THAT(text, Mentions("nodes: {file: a_features.csv, id: 0, header: false}", "# it has a row for each id",
                             "labels: {file: a_classes.csv, id: txId}", "missing: {class: [unknown]}",
                             "exclude: [notes.csv]", "target: class"));
  expect_a_quiet_start(first_for(folder.path()));
}

TEST(Init, FindsTheGraphBesideASeriesByItsShape) {
  const Scratch folder(
      {{"one.csv", lines_of("a,b,c", 60, [](int i) { return fmt::format("{}.5,{}.5,{}.5", i % 4, i % 5, i % 6); })},
       {"two.csv", "0,1,0\n1,0,1\n0,1,0\n"}});
  for (const fs::path& path : {folder.path(), folder / "one.csv"}) {
    const Config config = first_for(path);
    EXPECT_EQ(config.data.adjacency, folder / "two.csv");
    EXPECT_EQ(config.data.forecast, Forecast::change);
  }
  folder.write("two.csv", "0,1\n1,0\n");
  EXPECT_TRUE(first_for(folder / "one.csv").data.adjacency.empty());
}

TEST(Init, VisitsOfOnePatientStayTogetherAndNumberedShopsAreCategories) {
  const auto of = [](const char* name, int number) { return RandomKey(number).with(name).bits() % 100; };
  const Scratch folder(Files{{"visits.csv", lines_of("Nr,Patient,shop,age,sales,label", 600, [&](int i) {
                                return fmt::format("{},{},{},{},{}.5,{}", 1000 + i, i % 100, i / 7 % 12, i % 11,
                                                   of("shop", i / 7 % 12) + uint64_t{8} * (i % 11) + of("noise", i) % 9,
                                                   of("ill", i % 100) % 2);
                              })}});
  Config config = first_for(folder / "visits.csv");
  EXPECT_EQ(config.data.nodes->id, "Nr");
  EXPECT_EQ(config.data.split->group, "Patient");
  EXPECT_THAT(config.data.exclude, ElementsAre("Patient"));
  EXPECT_EQ(first_for(folder / "visits.csv", "sales").data.types, (ColumnTypes{{"shop", ColumnType::categorical}}));
  const Summary at_random =
      Trainer(job_on(folder / "visits.csv", "", "task: node_classification, model: {}, train: {epochs: 1}")).fit();
  EXPECT_THAT(at_random.leaks, ElementsAre("Patient"));
}

TEST(Init, LearnsIdsBesideAFewColumnsOnlyWhereNeighboursShareTheirClass) {
  for (const int reach : {3, 1}) {
    const Scratch folder(
        {{"nodes.csv", lines_of("id,x,label", 300, [](int i) { return fmt::format("{},0.{},{}", i, i % 7, i % 3); })},
         {"edges.csv",
          lines_of("source,target", 300, [&](int i) { return fmt::format("{},{}", i, (i + reach) % 300); })}});
    EXPECT_EQ(first_for(folder.path()).data.features.has_value(), reach == 3);
  }
}

}  // namespace
}  // namespace graphfit::test
