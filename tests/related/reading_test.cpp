// Related tables from files, a database and HGB; what `inspect` and `init` make of them; and what is refused.

#include <fmt/ranges.h>
#include <sqlite3.h>

#include "app/init/first_config.h"
#include "app/inspect.h"
#include "graphfit/data/convert.h"
#include "related/shop.h"

namespace graphfit::test {
namespace {

Json inspected(const fs::path& path, const std::string& keys) { return inspect(load_with(path, keys), "label"); }

std::string with_all(std::string text, const std::string& from, const std::string& to) {
  for (size_t at = 0; (at = text.find(from, at)) != std::string::npos; at += to.size())
    text.replace(at, from.size(), to);
  return text;
}

fs::path write_database(const Scratch& folder, const std::string& statements) {
  sqlite3* database = nullptr;
  sqlite3_open((folder / "shop.db").c_str(), &database);
  EXPECT_EQ(sqlite3_exec(database, statements.c_str(), nullptr, nullptr, nullptr), SQLITE_OK)
      << sqlite3_errmsg(database);
  sqlite3_close(database);
  return folder / "shop.db";
}

double first_loss(const fs::path& path, const std::string& data) {
  Trainer trainer(shop_job(path, data));
  return trainer.fit().val.of("loss");
}

TEST(RelatedReading, EachRowIsANodeAndEachLinkTwoRelations) {
  const Scratch folder(Shop().files());
  const Json report = inspected(folder.path(), shop_tables() + about_customers);
  EXPECT_EQ(report["node_types"],
            Json({{"customers", 12}, {"orders", 160}, {"products", 6}, {"returns", 50}, {"cards", 20}}));
  EXPECT_EQ(report["edge_types"].size(), 10);
  EXPECT_EQ(report["edge_types"]["orders.card_id>cards"], 160);
  EXPECT_EQ(report["edge_types"]["orders>returns.order_id"], 50);
  EXPECT_EQ(report["edge_types"]["follows.reversed"], 40);
  EXPECT_EQ(report["questions"], 108);
  EXPECT_THAT(format_inspection(report),
              Mentions("orders: 160 rows, key order_id, from 0 to 39", "  card_id --> cards", "follows: 40 edges"));
}

TEST(RelatedReading, AnArchiveADatabaseAndFilesAsPeopleSaveThemTrainAlike) {
  const Shop shop;
  const std::string data = shop_tables() + about_customers;
  const Scratch folder(shop.files());
  const double expected = first_loss(folder.path(), data);

  const Scratch others;
  EXPECT_EQ(first_loss(others.write_zip("shop.zip", shop.files()), data), expected);

  Shop with_reals = shop;
  for (auto& order : with_reals.orders.rows) order[2] += ".0";
  const Scratch saved;
  for (const auto& [name, text] : with_reals.files()) {
    const std::string capital = static_cast<char>(std::toupper(name[0])) + name.substr(1);
    saved.write_gzip(
        capital + ".gz",
        "\xEF\xBB\xBF" + with_all(with_all(with_all(text, ",", ";"), "\n", "\r\n"), "_id", "_ID") + "\r\n");
  }
  EXPECT_EQ(first_loss(saved.path(), data), expected);

  std::string statements = "BEGIN;";
  for (const auto& [name, text] : shop.files()) {
    const std::vector<std::string> lines = split_text(trim(text), '\n');
    statements += fmt::format("CREATE TABLE {} ({} NUMERIC);", fs::path(name).stem().string(),
                              with_all(lines[0], ",", " NUMERIC,"));
    for (const std::string& line : std::span(lines).subspan(1))
      statements +=
          fmt::format("INSERT INTO {} VALUES ('{}');", fs::path(name).stem().string(), with_all(line, ",", "','"));
  }
  const fs::path database = write_database(others, statements + "COMMIT;");
  EXPECT_EQ(first_loss(database, data), expected);
  EXPECT_THAT(error_of([&] { load_with(database, ""); }), Mentions("shop.db", "data.tables", "init"));
  EXPECT_THAT(error_of([&] { load_with(others.write("cut.db", read_file(database).substr(0, 5000)), data); }),
              Mentions("cut.db", "cannot be read"));
}

TEST(RelatedReading, TimesMayBeSpeltInAnyWay) {
  const auto times_of = [](const std::string& first, const std::string& second, const std::string& keys = "") {
    const Scratch folder({{"log.csv", fmt::format("at,who,label\n{},a,0\n{},a,1\n", first, second)}});
    return inspected(folder / "log.csv", "tables: {log: {links: {who: people}, time: at}}" + keys)["tables"][0]["time"]
        .dump();
  };
  const std::string expected = R"({"first":"2024-03-05","last":"2024-03-25 06:00:00"})";
  EXPECT_EQ(times_of("2024-03-05", "2024-03-25T08:00:00+02:00"), expected);
  EXPECT_EQ(times_of("3/5/2024", "3/25/2024 6:00 AM"), expected);
  EXPECT_EQ(times_of("1709596800000", "1711346400000"), expected);
  const Scratch mixed({{"log.csv", "at,who\n45000,a\n"}, {"asked.csv", "at,who,label\n2024-03-05,a,1\n"}});
  EXPECT_THAT(
      error_of([&] {
        load_with(mixed.path(),
                  "tables: {log: {links: {who: people}, time: at}}, examples: {table: people, file: asked, time: at}");
      }),
      Mentions("asked.csv", "cannot be compared"));
  EXPECT_THAT(error_of([&] { times_of("03/05/2024", "04/05/2024"); }), Mentions("log.csv:2", "data.dates"));
  EXPECT_THAT(error_of([&] { times_of("2024-03-05", "soon"); }), Mentions("log.csv:3", "soon"));
}

TEST(RelatedReading, KeysThatPointNowhereAreReportedAndLinkToNothing) {
  Shop shop;
  shop.orders.rows[3][1] = "c99";
  shop.orders.rows[4][1] = "\\N";
  shop.returns.rows[0][0] = "o999";
  const Scratch folder(shop.files());
  const Warnings warnings;
  const Json report = inspected(folder.path(), shop_tables() + about_customers);
  EXPECT_EQ(report["oddities"]["keys_that_point_nowhere"], 2);
  EXPECT_EQ(report["edge_types"]["orders.customer_id>customers"], 158);
  EXPECT_THAT(format_inspection(report),
              HasSubstr(R"(customer_id --> customers, 1 blank, 1 key pointing nowhere, such as "c99")"));
  EXPECT_THAT(warnings.text(),
              Mentions("orders.customer_id has 1 key that customers lacks", "returns has 1 row with no time"));
  EXPECT_TRUE(std::isfinite(first_loss(folder.path(), shop_tables() + about_customers)));
}

TEST(RelatedReading, AColumnThatCannotBeReadStopsOnlyARunThatNamesIt) {
  Shop shop;
  shop.customers.rows[2][1] = "old";
  const Scratch folder(shop.files());
  const Warnings warnings;
  load_with(folder.path(), shop_tables() + about_orders);
  EXPECT_THAT(warnings.text(), Mentions("customers.csv:4", "customers.age is left out"));
  const auto with = [&](const std::string& change) {
    return error_of([&] { Trainer(shop_job(folder.path(), shop_tables() + about_orders, {change})); });
  };
  EXPECT_THAT(with("data.tables.customers.features=[age]"), Mentions("customers.csv:4", "old"));
  EXPECT_THAT(with("data={path: " + folder.path().string() + "}"), Mentions("data.tables", "init"));
}

TEST(RelatedReading, WhatIsWrongIsNamedWithTheWayOut) {
  Shop shop;
  shop.asked.rows[5][0] = "c77";
  shop.products.rows[4][0] = "1";
  const Scratch good(Shop().files());
  const Scratch bad(shop.files());
  const auto refusal = [](const Scratch& folder, const std::vector<std::string>& changes) {
    return error_of([&] { Trainer(shop_job(folder.path(), shop_tables() + about_customers, changes)); });
  };
  const std::vector<std::array<std::string, 3>> cases{
      {"data.tables.order={key: order_id}", "has no table \"order\"", "Did you mean \"orders\""},
      {"data.tables.orders.key=orderid", "data.tables.orders.key", "order_id"},
      {"data.tables.products.key=null", "data.tables.products", "needs the key \"key\""},
      {"data.tables.orders.links.customer_id=products", "and no other", "data.tables.orders.links"},
      {"data.tables.orders.time={from: amount}", "data.tables.orders.time", "among the links"},
      {"data.tables.orders.time={from: product_id}", "products", "Give that table a time"},
      {"data.tables.orders.features=[amuont]", "data.tables.orders.features", "\"amount\""},
      {"data.tables.follows.edge=[follower]", "data.tables.follows.edge", "two columns"},
      {"data.examples.table=customer", "data.examples.table", "\"customers\""},
      {"data.examples=null", "data.examples", "table: NAME"},
      {"data.exclude=[orders.amuont]", "data.exclude", "orders.amount"},
      {"data.history_until=never", "data.history_until", "never"},
      {"data.label_delay=3 fortnights", "data.label_delay", "30 days"},
      {"data.label_delay=3 days", "data.label_delay", "no unit"},
      {"data.label_delay=100", "data.label_delay", "Lower it"},
      {"data.types={orders.totl: categorical}", "data.types", "totl"},
      {"data.transforms=[degree]", "data.transforms", "related tables"},
      {"task=graph_classification", "task", "task on nodes"},
      {"sampler.replacement=true", "sampler.replacement", "related tables"},
      {"model.layers.0.type=gps", "model", "all nodes"},
      {"model.encoder={type: mean, input: products.descr}", "model.encoder", "descr"}};
  for (const auto& [change, place, way_out] : cases)
    EXPECT_THAT(refusal(good, {change}), Mentions(place, way_out)) << change;

  EXPECT_THAT(refusal(bad, {}), Mentions("products.csv", "rows 2 and 5", "data.repair.duplicate_ids"));
  EXPECT_THAT(refusal(bad, {"data.repair.duplicate_ids=drop"}),
              Mentions("asked.csv:7", "c77", "data.repair.unknown_nodes"));
  EXPECT_EQ(refusal(bad, {"data.repair={duplicate_ids: drop, unknown_nodes: drop}"}), "(nothing was thrown)");
  EXPECT_THAT(error_of([&] {
                Trainer(shop_job(good.path(), shop_tables(false) + ", examples: {table: customers, file: asked.csv}",
                                 {"sampler=shuffle"}));
              }),
              Mentions("same row", "data.examples.time"));
  const Scratch graph(rings(1, 10));
  EXPECT_THAT(
      error_of([&] { Trainer(rings_job(graph, "node_classification", {"sampler={type: neighbor, pick: latest}"})); }),
      HasSubstr("sampler.pick"));
  EXPECT_THAT(error_of([&] { Trainer(rings_job(graph, "node_classification", {"data.history_until=5"})); }),
              HasSubstr("data.history_until"));
}

TEST(RelatedReading, HgbNeedsOnlyItsPath) {
  const auto author = [](int i) { return fmt::format("{}\tauthor {}\t0\t{}", i, i, i % 2); };
  Files files{
      {"node.dat", lines_of("", 20, [](int i) { return fmt::format("{}\tauthor {}\t0\t0,{},0.5", i, i, i % 2); }) +
                       "20\tKDD\t1\n21\tVLDB\t1\n"},
      {"link.dat",
       lines_of("", 20, [](int i) { return fmt::format("{0}\t{1}\t0\t1.0\n{1}\t{0}\t1\t1.0", i, 20 + i % 2); })},
      {"label.dat", lines_of("", 15, author)},
      {"label.dat.test", lines_of("", 5, [&](int i) { return author(15 + i); })}};
  const Scratch folder(files);
  const Json report = inspected(folder.path(), "");
  EXPECT_EQ(report["node_types"], Json({{"0", 20}, {"1", 2}}));
  EXPECT_EQ(report["edge_types"], Json({{"0>1 (0)", 20}, {"1>0 (1)", 20}}));
  EXPECT_EQ(report["split"], Json({{"train", 12}, {"val", 3}, {"test", 5}}));
  EXPECT_EQ(Trainer(parse_config(first_config({folder.path()}, {}), {"train.epochs=30", "device=cpu"}))
                .fit()
                .test.of("accuracy"),
            1);

  folder.write("label.dat", "0\ta\t0\t0,2\n1\tb\t0\t1\n");
  const Dataset several = load_with(folder.path(), "");
  EXPECT_THAT(values_of(several.values(*several.find(Level::node, "label")).slice(0, 0, 2).flatten()),
              ElementsAre(1, 0, 1, 0, 1, 0));
  folder.write("link.dat", "0\t20\t0\t1\n3\t44\t0\t1\n");
  EXPECT_THAT(error_of([&] { load_with(folder.path(), ""); }), Mentions("link.dat:2", "44"));
}

TEST(RelatedReading, ThePublicSetsHaveTheirPublishedCounts) {
  SKIP_WITHOUT_DATA("related");
  const Json dblp = inspected(public_data("related/DBLP.zip"), "");
  EXPECT_EQ(dblp["node_types"], Json({{"0", 4057}, {"1", 14328}, {"2", 7723}, {"3", 20}}));
  EXPECT_EQ(dblp["edges"], 239566);
  EXPECT_EQ(dblp["split"], Json({{"train", 974}, {"val", 243}, {"test", 2840}}));
}

TEST(RelatedInit, FindsEveryKeyAndLinkOfFormulaOneAndThreeLinesTrain) {
  SKIP_WITHOUT_DATA("related");
  const std::string text = first_config({public_data("related/f1")}, {}) +
                           fmt::format(
                               "  examples: {{table: drivers, file: {}, id: driverId, time: date}}\n  target: "
                               "qualifying\ntask: node_classification\n",
                               public_data("related/f1-questions/driver-top3.csv.gz").string());
  const Config config = parse_config(text, {"train.epochs=2", "metrics=[roc_auc]", "device=cpu"});
  std::vector<std::string> found;
  found.reserve(config.data.tables.size());
  for (const auto& [name, table] : config.data.tables)
    found.push_back(
        fmt::format("{} {} {} {}", name, table.key.value_or("-"), table.links, table.time ? table.time->column : "-"));
  EXPECT_THAT(
      found,
      ElementsAre(
          "circuits circuitId {} -",
          R"(constructor_results constructorResultsId {"constructorId": "constructors", "raceId": "races"} raceId)",
          R"(constructor_standings constructorStandingsId {"constructorId": "constructors", "raceId": "races"} raceId)",
          "constructors constructorId {} -",
          R"(driver_standings driverStandingsId {"driverId": "drivers", "raceId": "races"} raceId)",
          "drivers driverId {} -",
          R"(qualifying qualifyId {"constructorId": "constructors", "driverId": "drivers", "raceId": "races"} raceId)",
          R"(races raceId {"circuitId": "circuits"} date)",
          R"(results resultId {"constructorId": "constructors", "driverId": "drivers", "raceId": "races", "statusId": "status"} raceId)",
          "status statusId {} -"));
  const Warnings warnings;
  EXPECT_GT(Trainer(config).fit().val.of("roc_auc"), 0.8);
  EXPECT_EQ(warnings.text(), "");
}

TEST(RelatedInit, TakesWhatADatabaseDeclaresAndFindsItsQuestions) {
  const Scratch folder;
  const fs::path database = write_database(folder, R"(
CREATE TABLE people (id INTEGER PRIMARY KEY, code TEXT UNIQUE, age REAL, photo BLOB);
CREATE TABLE "sales 2024" (buyer REFERENCES people(code), sold_on TEXT, total REAL);
CREATE TABLE churn (who REFERENCES people(code), asked_on TEXT, is_gone INTEGER);
CREATE TABLE settings (name, value);
WITH RECURSIVE n(i) AS (SELECT 0 UNION ALL SELECT i + 1 FROM n WHERE i < 199)
INSERT INTO "sales 2024" SELECT 'p' || (i % 30), date('2024-01-01', i || ' days'), i * 0.5 FROM n;
INSERT INTO people (code, age, photo) SELECT DISTINCT buyer, length(buyer), x'00ff' FROM "sales 2024";
INSERT INTO churn SELECT buyer, sold_on, total > 30 AND total < 70 OR total > 90 FROM "sales 2024";
)");
  const Config config = parse_config(first_config({database}, {}), {"train.epochs=1", "device=cpu"});
  EXPECT_THAT(to_yaml(config), Not(HasSubstr("settings")));
  EXPECT_EQ(config.data.tables.size(), 2) << "the questions are no table of the graph";
  EXPECT_EQ(config.data.tables.at("sales 2024").links.at("buyer"), "people");
  const ExampleOptions& examples = config.data.examples.value();
  EXPECT_THAT((std::array{examples.table, examples.file, examples.id.value(), examples.time.value()}),
              ElementsAre("people", "churn", "who", "asked_on"));
  EXPECT_TRUE(std::isfinite(Trainer(config).fit().test.of("loss")));
}

TEST(RelatedInit, GivesAnEventItsOwnDateEvenWithBlanksAndKnowsShortNames) {
  const Scratch folder(
      {{"customers.csv", lines_of("id,joined,manager_id,label", 60,
                                  [](int i) { return fmt::format("{},{}-01-01,{},{}", i, 1950 + i, i / 7, i % 2); })},
       {"sales.csv", lines_of("cust_id,sold_on,total", 90,
                              [](int i) { return fmt::format("{},{},1.5", i % 60, i % 8 == 0 ? "" : "2020-03-04"); })},
       {"invoices.csv",
        lines_of("customer_id,due_date,total", 90, [](int i) { return fmt::format("{},2020-03-04,1.5", i % 60); })},
       {"notes.csv", "topic,words\na,b\n"}});
  const std::string text = first_config({folder.path()}, {});
  const std::map<std::string, RelatedTable> tables = parse_config(text).data.tables;
  EXPECT_EQ(tables.at("sales").time.value().column, "sold_on");
  EXPECT_EQ(tables.at("invoices").time.value().column, "due_date");
  EXPECT_EQ(tables.at("sales").links.at("cust_id"), "customers");
  EXPECT_EQ(tables.at("customers").links.at("manager_id"), "customers");
  EXPECT_THAT(text, Mentions("no link was found to them: notes", "check that a row was known by its due_date"));
}

TEST(RelatedInit, LinksALedgerByItsIdsAndThatHelps) {
  // A few accounts commit all fraud, but only from some day on, so only their recent past tells.
  const Scratch folder(
      {{"ledger.csv", lines_of("payment_id,paid_at,from_account,to_account,amount,is_fraud", 4000, [](int i) {
          RandomStream random{RandomKey(i)};
          const int64_t account = random.below(100);
          return fmt::format("{},{},A{},A{},{},{:d}", i, 1700000000 + 600 * i, account, random.below(100),
                             random.below(90), RandomKey(account).with(i / 1300).bits() % 8 == 0);
        })}});
  const std::string text = first_config({folder / "ledger.csv"}, {});
  const Config config = parse_config(text, {"train.epochs=4", "device=cpu", "sampler.fanout=4"});
  const RelatedTable& table = config.data.tables.at("ledger");
  EXPECT_EQ(table.links.at("from_account"), table.links.at("to_account"));
  EXPECT_EQ(table.key, "payment_id");
  EXPECT_THAT(text, HasSubstr("label_delay"));
  const RunResult result = train(
      parse_config(text, {"train.epochs=4", "device=cpu", "sampler.fanout=4", "output=" + (folder / "run").string()}),
      {.progress = false, .compare = true});
  const Json alone = Json::parse(read_file(folder / "run" / "without-edges" / "summary.json"));
  EXPECT_GT(result.summaries[0].test.of("average_precision"), 2 * alone["test_average_precision"].get<double>());

  // New rows come in a file of any name, and the last of them have no label yet.
  const Predictions later = predict(
      folder / "run", folder.write("june.csv", read_file(folder / "ledger.csv") + "9999,1800000000,A7,new,5,\n"));
  EXPECT_EQ(later.ids.back(), "9999");
}

TEST(RelatedConvert, KeepsTablesAndQuestionsAndTakesOthers) {
  const Scratch folder(Shop().files());
  for (const std::string& questions : {about_customers, about_orders}) {
    const Scratch converted;
    const std::string data = shop_tables() + questions;
    convert(load_with(folder.path(), data), converted / "shop");
    EXPECT_EQ(first_loss(converted / "shop", data), first_loss(folder.path(), data));
    EXPECT_EQ(inspected(converted / "shop", "")["edge_types"], inspected(folder.path(), data)["edge_types"]);
    const std::string by_path = shop_tables() + with_all(about_customers, "asked.csv", folder / "asked.csv");
    EXPECT_EQ(first_loss(converted / "shop", by_path), first_loss(folder.path(), by_path));

    fs::copy_file(converted / "shop/relation-2-sources.npy", converted / "shop/relation-3-sources.npy",
                  fs::copy_options::overwrite_existing);
    EXPECT_THAT(error_of([&] { load_with(converted / "shop", data); }),
                Mentions("is damaged", "relation-3-sources.npy"));
  }
}

TEST(RelatedFormats, WhatThisReleaseStoredStillOpens) {
  const fs::path formats = source_path("tests/formats");
  const Predictions predictions =
      predict(formats / "run-v1-related", formats / "converted-v2", {.overrides = {"device=cpu"}});
  const std::vector<std::string> before = split_text(trim(read_file(formats / "run-v1-related/predictions.csv")), '\n');
  ASSERT_EQ(before.size(), predictions.ids.size() + 1);
  for (int64_t row = 0; row < std::ssize(predictions.ids); ++row)
    EXPECT_NEAR(std::stod(split_text(before[row + 1], ',').at(2)), predictions.values[row][0].item<double>(), 1e-5);
}

}  // namespace
}  // namespace graphfit::test
