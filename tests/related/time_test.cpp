// Nothing from a question's future reaches its answer, or the schema.

#include "data/encoding/schema_text.h"
#include "related/shop.h"

namespace graphfit::test {
namespace {

constexpr size_t order_day = 4;
constexpr size_t order_label = 7;

/// Changes, deletes and adds rows from `day` on, anywhere in their files. The order `kept` stays.
Shop with_another_future(Shop shop, int64_t day, const std::string& kept = "") {
  const auto later_day = [&] { return day + shop.random.below(Shop::days - day + 5); };
  std::set<std::string> later_orders;
  std::vector<std::vector<std::string>> orders;
  for (const auto& order : shop.orders.rows) {
    if (shop.random.below(5) == 0) {
      orders.push_back(shop.order(later_day()));
      orders.back()[3] = "new card " + shop.number(3);
      orders.back()[6] = "telephone";
      shop.returns.rows.insert(shop.returns.rows.begin(), {orders.back()[0], "1000"});
    }
    if (std::stoi(order[order_day]) < day || order[0] == kept) {
      orders.push_back(order);
      continue;
    }
    later_orders.insert(order[0]);
    if (shop.random.below(3) == 0) continue;
    orders.push_back(shop.order(later_day()));
    orders.back()[0] = order[0];
  }
  shop.orders.rows = orders;
  std::erase_if(shop.returns.rows,
                [&](const auto& row) { return later_orders.contains(row[0]) && shop.random.below(2) == 0; });
  std::erase_if(shop.follows.rows,
                [&](const auto& row) { return std::stoi(row[2]) >= day && shop.random.below(2) == 0; });
  for (int i = 0; i < 10; ++i)
    shop.follows.rows.insert(shop.follows.rows.begin() + 2L * i,
                             {shop.customer(), shop.customer(), std::to_string(later_day())});
  return shop;
}

int64_t day_of(const std::string& question) { return std::stoi(question.substr(question.rfind(' '))); }

double difference(const Tensor& a, const Tensor& b) { return (a - b).abs().max().item<double>(); }

TEST(RelatedTime, NoRowFromAQuestionsTimeOnChangesItsAnswer) {
  const std::vector<std::string> layers{"sage", "hgt", "simple_hgn", "gcn", "pna", "gat"};
  int64_t compared = 0;
  int64_t changed = 0;
  for (uint64_t seed = 0; seed < 12; ++seed) {
    const bool is_ledger = seed >= 6;
    const Shop shop(seed);
    const Scratch folder(shop.files());
    Trainer trainer(
        shop_job(folder.path(), shop_tables() + (is_ledger ? about_orders : about_customers),
                 {"model.layers.0.type=" + layers[seed % layers.size()],
                  seed % 4 < 2 ? "sampler.pick=latest" : "sampler.pick=uniform",
                  fmt::format("model.layers.0.repeat={}", 2 + seed % 2), "model.norm=batch", "model.dropout=0.1"}));
    trainer.fit();
    const std::map<std::string, Tensor> before = answers_on(trainer, shop.files());

    RandomStream random(RandomKey(seed).with("subject"));
    for (int trial = 0; trial < 3; ++trial) {
      const std::string subject = std::next(before.begin(), random.below(std::ssize(before)))->first;
      const int64_t day = day_of(subject);
      SCOPED_TRACE(fmt::format("seed {}, {}", seed, subject));
      Shop other = with_another_future(shop, day, split_text(subject, ' ')[1]);
      std::ranges::reverse(other.asked.rows);
      const std::map<std::string, Tensor> after = answers_on(trainer, other.files());
      for (const auto& [question, answer] : before) {
        if (question == subject || day_of(question) < day + (is_ledger ? 0 : 1)) {
          EXPECT_LT(difference(after.at(question), answer), 1e-9) << question;
          ++compared;
        } else if (after.contains(question)) {
          changed += difference(after.at(question), answer) > 1e-6 ? 1 : 0;
        }
      }
    }
  }
  EXPECT_GT(compared, 300);
  EXPECT_GT(changed, 50) << "later questions must notice";
}

TEST(RelatedTime, TheSchemaAndTheWeightsHoldNothingFromAfterTraining) {
  const auto trained_on = [](const Shop& shop) {
    const Scratch folder(shop.files());
    Trainer trainer(
        shop_job(folder.path(), shop_tables() + about_customers, {"model.layers.0.type=pna", "model.dropout=0.1"}));
    trainer.fit_epoch();
    return std::pair(schema_to_text(trainer.data().schema), weights_of(trainer.model()));
  };
  const auto [schema, weights] = trained_on(Shop());
  const auto [other_schema, other_weights] = trained_on(with_another_future(Shop(), 20));
  EXPECT_EQ(schema, other_schema);
  for (const auto& [name, tensor] : weights) EXPECT_TRUE(other_weights.at(name).equal(tensor)) << name;
  EXPECT_THAT(trained_on(with_another_future(Shop(), 19)).first, HasSubstr("telephone"));
}

/// Each of 12,000 customers is asked about once, and has an event that tells the label `shift` days later.
double auroc_when_told(int shift) {
  constexpr int count = 12000;
  const auto label = [](int i) { return RandomKey(i).bits() % 2; };
  const auto day = [](int i) { return 10 + i / 100; };
  const Scratch folder(
      {{"events.csv", lines_of("customer,day,sign", 2 * count,
                               [&](int row) {
                                 const int i = row / 2;
                                 return row % 2 == 0
                                            ? fmt::format("{},{},{}", i, day(i) + shift, label(i))
                                            : fmt::format(
                                                  "{},{},{}", i, day(i) - 5,
                                                  0.5 + 0.01 * static_cast<double>(RandomKey(row).with(1).bits() % 9));
                               })},
       {"asked.csv",
        lines_of("customer,day,label", count, [&](int i) { return fmt::format("{},{},{}", i, day(i), label(i)); })}});
  return Trainer(
             job_on(
                 folder.path(),
                 "tables: {events: {links: {customer: customers}, time: day}, customers: {vectors: false}}, "
                 "examples: {table: customers, file: asked.csv, time: day}, split: {time: day, train: 0.3, val: 0.1, "
                 "test: 0.6}",
                 "task: node_classification, metrics: [roc_auc], model: {layers: [{type: sage, width: 8, repeat: 2}]}, "
                 "batch: {size: 128}, optimizer: {type: adam, lr: 0.02}, train: {epochs: 3}"))
      .fit()
      .test.of("roc_auc");
}

TEST(RelatedTime, WhatOnlyTheFutureTellsIsNotLearnt) {
  for (const int shift : {0, 1}) {
    const double auroc = auroc_when_told(shift);
    RecordProperty(fmt::format("auroc_{}", shift), fmt::to_string(auroc));
    EXPECT_NEAR(auroc, 0.5, 0.03);
  }
  EXPECT_GT(auroc_when_told(-1), 0.99);
}

/// The test questions whose answers change with the label of one order.
std::vector<std::string> reached_by_label(const Trainer& trainer, Shop shop, size_t order) {
  const std::map<std::string, Tensor> before = answers_on(trainer, shop.files());
  std::string& label = shop.orders.rows[order][order_label];
  label = label == "1" ? "0" : "1";
  std::vector<std::string> reached;
  for (const auto& [question, answer] : answers_on(trainer, shop.files())) {
    if (difference(answer, before.at(question)) > 0) reached.push_back(question);
  }
  return reached;
}

TEST(RelatedTime, ALabelReachesLaterQuestionsOnceItIsKnown) {
  const Shop shop;
  const Scratch folder(shop.files());
  for (const int delay : {0, 3}) {
    Trainer trainer(shop_job(folder.path(), shop_tables() + about_orders,
                             {"sampler.fanout=-1", fmt::format("data.label_delay={}", delay)}));
    trainer.fit();
    int64_t soonest = INT64_MAX;
    for (size_t order = 0; order < shop.orders.rows.size(); ++order) {
      const int64_t day = std::stoi(shop.orders.rows[order][order_day]);
      if (day < 30 || day > 32) continue;
      for (const std::string& question : reached_by_label(trainer, shop, order))
        soonest = std::min(soonest, day_of(question) - day);
    }
    EXPECT_EQ(soonest, delay + 1);
  }
}

TEST(RelatedTime, ALabelIsNotKnownBeforeItsOwnQuestionIsAsked) {
  Shop shop;
  shop.orders.header += ",asked_on";
  for (auto& order : shop.orders.rows) order.push_back(std::to_string(std::stoi(order[order_day]) + 5));
  const Scratch folder(shop.files());
  Trainer trainer(shop_job(folder.path(), shop_tables() + about_orders,
                           {"sampler.fanout=-1", "data.examples={table: orders, time: asked_on}"}));
  int64_t soonest = INT64_MAX;
  for (size_t order = 0; order < shop.orders.rows.size(); ++order) {
    const int64_t day = std::stoi(shop.orders.rows[order].back());
    if (day < 36 || day > 38) continue;
    for (const std::string& question : reached_by_label(trainer, shop, order))
      soonest = std::min(soonest, day_of(question) - day);
  }
  EXPECT_EQ(soonest, 1);

  const std::string twice = "data.examples={table: customers, file: orders.csv, time: asked_on}";
  EXPECT_THAT(error_of([&] { Trainer(shop_job(folder.path(), shop_tables() + about_orders, {twice})); }),
              Mentions("data.tables.orders.time", "own labels"));
}

TEST(RelatedTime, RowsThatNoQuestionCanSeeAreNamed) {
  const Scratch folder(Shop().files());
  const Warnings warnings;
  const Trainer trainer(shop_job(folder.path(), shop_tables() + about_orders));
  EXPECT_THAT(warnings.text(),
              AllOf(HasSubstr("sees a row through returns.order_id>orders"), Not(HasSubstr("through cards"))));
}

TEST(RelatedTime, TimedQuestionsAboutTablesWithNoTimeAreWarnedOf) {
  const Scratch folder(Shop().files());
  for (const bool with_times : {true, false}) {
    const Warnings warnings;
    const Trainer trainer(shop_job(folder.path(), shop_tables(with_times) + about_customers));
    EXPECT_EQ(warnings.text().find("no table has one") == std::string::npos, with_times) << warnings.text();
  }
}

TEST(RelatedTime, ALabelThatComesTooLateTrainsNothing) {
  const Shop shop;
  const Scratch folder(shop.files());
  const auto known_by = [&](int day) {
    return std::ranges::count_if(shop.orders.rows, [&](const auto& row) { return std::stoi(row[order_day]) < day; });
  };
  const auto trained = [&](const char* delay) {
    return Trainer(shop_job(folder.path(), shop_tables() + about_orders, {delay})).data().train->count();
  };
  EXPECT_EQ(trained("data.label_delay=0"), known_by(24));
  EXPECT_EQ(trained("data.label_delay=5"), known_by(19));
}

TEST(RelatedTime, AHeldOutLabelTrainsNothingEvenInARandomSplit) {
  Shop shop;
  for (auto& order : shop.orders.rows) order.back() = shop.one_of({"train", "val", "test"});
  const auto loss_on = [](const Shop& own) {
    const Scratch folder(own.files());
    const Warnings warnings;
    Trainer trainer(shop_job(folder.path(), shop_tables() + about_orders, {"sampler.fanout=-1"}));
    EXPECT_THAT(warnings.text(), HasSubstr("not in time order"));
    return trainer.executor().accumulate(Loader(trainer.data().train, nullptr, {.size = 1000}).epoch(1)[0]).loss;
  };
  const double before = loss_on(shop);
  for (auto& order : shop.orders.rows) {
    if (order.back() != "train") order[order_label] = order[order_label] == "1" ? "0" : "1";
  }
  EXPECT_EQ(loss_on(shop), before);
}

TEST(RelatedTime, WithoutTimesNoLabelIsAFeature) {
  const Shop shop;
  const Scratch folder(shop.files());
  Trainer trainer(shop_job(folder.path(), shop_tables(false) + about_orders, {"sampler.fanout=-1"}));
  trainer.fit();
  for (size_t order = 0; order < 5; ++order) EXPECT_THAT(reached_by_label(trainer, shop, order), IsEmpty());
}

TEST(RelatedTime, HistoryEndsWhereTheConfigSays) {
  const Shop shop;
  const Scratch folder(shop.files());
  Trainer trainer(shop_job(folder.path(), shop_tables() + about_customers, {"data.history_until=26"}));
  trainer.fit();
  const auto most_change = [&](int64_t day) {
    const std::map<std::string, Tensor> after = answers_on(trainer, with_another_future(shop, day).files());
    double most = 0;
    for (const auto& [question, answer] : answers_on(trainer, shop.files()))
      most = std::max(most, difference(answer, after.at(question)));
    return most;
  };
  EXPECT_LT(most_change(26), 1e-9);
  EXPECT_GT(most_change(25), 1e-6);
}

TEST(RelatedTime, ASampleHasTheLatestRowsOrAnyEarlierOnesWithTheirAges) {
  const Scratch folder(
      {{"events.csv", lines_of("customer,day", 30, [](int i) { return fmt::format("a,{}", 7 * i % 30); })},
       {"asked.csv", "customer,day,label,split\na,20,0,train\na,1,1,train\n"}});
  const DataOptions options = job_on(folder.path(),
                                     "tables: {events: {links: {customer: customers}, time: day}}, "
                                     "examples: {table: customers, file: asked.csv, time: day}")
                                  .data;
  const PreparedData data = prepare(load_dataset(options), options, Task::node_classification);
  const auto ages_drawn = [&](Pick pick, uint64_t step) {
    const std::array draws{Draw{0, 0}};
    const Pack pack = sample_neighbors(data.train, {.fanout = {3}, .pick = pick})
                          ->collate(draws, RandomKey(step), std::launch::deferred)
                          .get();
    return to_vector<int64_t>((pack.graph.attribute(Level::node, "age").slice(0, 1) * 20).round());
  };
  EXPECT_THAT(ages_drawn(Pick::latest, 0), ElementsAre(1, 2, 3));
  std::map<int64_t, int> counts;
  for (uint64_t step = 0; step < 1000; ++step) {
    for (const int64_t age : ages_drawn(Pick::uniform, step)) ++counts[age];
  }
  ASSERT_EQ(counts.size(), 20);
  EXPECT_EQ(counts.begin()->first, 1);
  for (const auto& [age, count] : counts) EXPECT_NEAR(count, 150, 50) << age;

  const std::array draws{Draw{0, 0}};
  EXPECT_THAT(error_of([&] { data.train->collate(draws, RandomKey(0), std::launch::deferred); }),
              HasSubstr("sample_neighbors"));
}

TEST(RelatedTime, PredictAsksAtAnyTimeAndNeedsNoFileOfQuestions) {
  const Shop shop;
  const Scratch folder(shop.files());
  train(shop_job(folder.path(), shop_tables() + about_customers, {"output=" + (folder / "run").string()}),
        {.progress = false});
  const Predictions listed = predict(folder / "run", folder.path());
  ASSERT_EQ(listed.ids.size(), shop.asked.rows.size());
  EXPECT_EQ(listed.context.back().name, "time");
  EXPECT_EQ(listed.context.back().cells.back(), "36");

  Files later = with_another_future(shop, 36).files();
  later.erase("asked.csv");
  const Scratch other(later);
  const Predictions asked = predict(folder / "run", other.path(), {.at = "36"});
  EXPECT_EQ(asked.ids, std::vector(listed.ids.end() - 12, listed.ids.end()));
  EXPECT_LT(difference(asked.values, listed.values.slice(0, -12)), 1e-7);
  EXPECT_GT(difference(asked.values, predict(folder / "run", other.path(), {.at = "39"}).values), 1e-4);
  EXPECT_LT(difference(predict(folder / "run", folder.path(), {.split = "test"}).values, listed.values.slice(0, -24)),
            1e-7);

  EXPECT_THAT(error_of([&] { predict(folder / "run", other.path()); }), Mentions("asked.csv", "--at"));
  EXPECT_THAT(error_of([&] { predict(folder / "run", other.path(), {.at = "soon"}); }), Mentions("--at", "soon"));
}

TEST(RelatedTime, PredictAtATimeScoresTheRowsThatALedgerHadThen) {
  const Shop shop;
  const Scratch folder(shop.files());
  train(shop_job(folder.path(), shop_tables() + about_orders, {"output=" + (folder / "run").string()}),
        {.progress = false});
  const Predictions own = predict(folder / "run", folder.path(), {.at = "33"});
  const Predictions other =
      predict(folder / "run", Scratch(with_another_future(shop, 33).files()).path(), {.at = "33"});
  EXPECT_EQ(std::ssize(own.ids),
            std::ranges::count_if(shop.orders.rows, [](const auto& row) { return std::stoi(row[order_day]) < 33; }));
  EXPECT_EQ(own.ids, other.ids);
  EXPECT_LT(difference(own.values, other.values), 1e-7);
}

TEST(RelatedTime, TheEdgesOfOneGraphObeyTheirTimesToo) {
  const auto files = [](const std::string& more_edges) {
    return Files{{"nodes.csv",
                  lines_of("id,x,joined,label", 40,
                           [](int i) { return fmt::format("{},{},2024-01-{:02},{}", i, i % 7, 1 + i / 2, i % 2); })},
                 {"edges.csv", lines_of("source,target,since", 90, [](int i) {
                                 return fmt::format("{},{},2024-01-{:02}", i % 40, 7 * i % 39, 1 + i % 25);
                               }) + more_edges}};
  };
  const Scratch folder(files(""));
  Trainer trainer(
      shop_job(folder.path(), "edges: {time: since}, split: {time: joined}, undirected: true", {"sampler.fanout=-1"}));
  trainer.fit();
  const auto answer = [&](const std::string& more_edges) {
    return answers_on(trainer, files(more_edges)).at("node 39 at 2024-01-20");
  };
  EXPECT_EQ(difference(answer("39,3,2024-01-20\n5,39,2024-02-01\n"), answer("")), 0);
  EXPECT_GT(difference(answer("39,3,2024-01-19 23:59\n"), answer("")), 1e-6);
}

}  // namespace
}  // namespace graphfit::test
