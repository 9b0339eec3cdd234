// From columns as tables have them to features and splits.

#include <numbers>
#include <set>

#include "data/splits/split.h"
#include "support/tables.h"

namespace graphfit::test {
namespace {

PreparedData prepared(const Config& config) { return prepare(load_dataset(config.data), config.data, config.task); }
Tensor numbers_in(const PreparedData& data) { return data.graph.attribute(Level::node, attribute::numeric); }

std::string warnings_of_job(const Config& config) {
  const Warnings warnings;
  const Trainer trainer(config);
  return warnings.text();
}

/// A row every 7 hours from 1 January 2024, a Monday.
std::string ledger(int rows) {
  return lines_of("when,account,amount,label", rows, [](int i) {
    const std::chrono::year_month_day date(std::chrono::sys_days(std::chrono::year(2024) / 1 / 1) +
                                           std::chrono::days(7 * i / 24));
    return fmt::format("2024-{:02}-{:02} {}:00,a{},{},{}", static_cast<unsigned>(date.month()),
                       static_cast<unsigned>(date.day()), 7 * i % 24, i * i % 23,
                       i % 10 == 0 ? "" : fmt::to_string(std::exp(i % 13)), i * 7 % 11 % 2);
  });
}

TEST(Numbers, ScalingKeepsConsecutiveUnixTimesApartAlsoInAStoredSchema) {
  const Scratch folder(
      {{"t.csv", lines_of("created,label", 100, [](int i) { return fmt::format("{},{}", 1700000000 + i, i % 2); })}});
  const Config config = job_on(folder / "t.csv", "transforms: [degree, scale], split: {train: 1}");
  const PreparedData data = prepared(config);
  const Tensor steps = at::arange(100, at::kDouble);
  EXPECT_LT(relative_error(numbers_in(data).select(1, 0), (steps - steps.mean()) / steps.std(false)), 1e-6);
  data.schema.save(folder / "schema.json");
  EXPECT_TRUE(numbers_in(prepare(load_dataset(config.data), config.data, Schema::load(folder / "schema.json")))
                  .equal(numbers_in(data)));
  EXPECT_EQ(numbers_in(prepared(job_on(folder / "t.csv", "")))[0].item<float>(), 1.7e9F);
}

TEST(Numbers, ASkewedColumnIsNearlyALogarithmAndBlanksGetAFlag) {
  const Scratch folder({{"t.csv", ledger(200)}});
  const Tensor x = numbers_in(
      prepared(job_on(folder / "t.csv", "features: [amount], skewed: [amount], repair: {blank_numbers: flag}")));
  ASSERT_EQ(x.size(1), 2);
  EXPECT_NEAR((x[12][0] - x[11][0]).item<double>(), 1, 1e-4);
  EXPECT_TRUE(x.select(1, 1).eq(1).equal(at::arange(200).remainder(10).eq(0)));
  EXPECT_THAT(error_of([&] { prepared(job_on(folder / "t.csv", "types: {account: categorical}, skewed: [account]")); }),
              HasSubstr("data.skewed"));
}

TEST(Calendar, GivesTheCyclesThatTrainingRepeatsAndDoesNotExtrapolate) {
  const Scratch folder({{"t.csv", ledger(200)}});
  const PreparedData data =
      prepared(job_on(folder / "t.csv", "features: [when], types: {when: time}, split: {time: when}"));
  EXPECT_THAT(data.schema.features[0].cycles, ElementsAre(86400, 7 * 86400));
  const Tensor x = numbers_in(data);
  ASSERT_EQ(x.size(1), 9);
  EXPECT_LT(relative_error(x.select(1, 1), (at::arange(200, at::kDouble) * 7 * 2 * std::numbers::pi / 24).sin()), 1e-6);
  EXPECT_TRUE(x[0].slice(0, 1).allclose(x[24].slice(0, 1), 0, 1e-6));  // a week later
  EXPECT_EQ(x[0][0].item<float>(), -1);
  EXPECT_EQ(x[199][0].item<float>(), 1);
}

TEST(SplitByTime, TakesStartsOrFractionsWhateverTheOrderOfRows) {
  const Scratch folder({{"t.csv", lines_of("month,label", 120, [](int i) {
                           return fmt::format("2024-{:02},{}", i * 5 % 12 + 1, i % 2);
                         })}});
  const auto months_in = [&](const std::string& split) {
    const PreparedData data = prepared(job_on(folder / "t.csv", "split: {time: month, " + split + "}"));
    std::vector<std::set<int64_t>> months;
    for (const auto& part : {data.train, data.val, data.test}) {
      months.emplace_back();
      for (int64_t i = 0; i < part->count(); ++i) months.back().insert(part->row(i) * 5 % 12 + 1);
    }
    return months;
  };
  const std::vector<std::set<int64_t>> expected{{1, 2, 3, 4, 5, 6, 7, 8}, {9, 10}, {11, 12}};
  EXPECT_EQ(months_in("val: 2024-09, test: 1 Nov 2024"), expected);
  EXPECT_EQ(months_in("val: 0.15, test: 0.18"), expected);
  EXPECT_THAT(error_of([&] { months_in("val: 2024-09, test: 2025"); }), HasSubstr("test part empty"));
  EXPECT_THAT(error_of([&] { months_in("val: 2024-09, test: 0.1"); }), HasSubstr("data.split.test"));
  EXPECT_THAT(error_of([&] { months_in("folds: 3"); }), HasSubstr("data.split.time"));
  const Config config = job_on(folder / "t.csv", "split: {time: month, val: 2024-09, test: 2024-11}");
  EXPECT_EQ(to_yaml(parse_config(to_yaml(config))), to_yaml(config));
}

TEST(SplitByTime, ALinkDatesFromItsFirstEdgeAndLaterOnesAreNotSeen) {
  const Scratch folder(Files{{"edges.csv", "source,target,t\na,b,1\nb,c,1\nc,d,2\nb,a,3\nd,e,3\n"}});
  const PreparedData data =
      prepared(job_on(folder.path(), "split: {time: t, val: 2, test: 3}", "task: link_prediction, model: {}"));
  EXPECT_EQ(data.train->count(), 2);
  EXPECT_EQ(data.graph.num_edges(), 2);
  EXPECT_EQ(data.test->name(0), "edge d > e");
}

TEST(SplitByGroup, NoGroupIsInTwoPartsAndFoldsTestEachRowOnce) {
  const Scratch folder({{"t.csv", ledger(300)}});
  std::multiset<int64_t> tested;
  for (int fold = 0; fold < 4; ++fold) {
    const PreparedData data = prepared(job_on(
        folder / "t.csv", fmt::format("exclude: [account], split: {{group: account, folds: 4, fold: {}}}", fold)));
    std::map<int64_t, const Examples*> part_of;
    for (const auto& part : {data.train, data.val, data.test}) {
      for (int64_t i = 0; i < part->count(); ++i)
        EXPECT_EQ(part_of.emplace(part->row(i) * part->row(i) % 23, part.get()).first->second, part.get());
    }
    for (int64_t i = 0; i < data.test->count(); ++i) tested.insert(data.test->row(i));
  }
  EXPECT_EQ(tested.size(), 300U);
  EXPECT_EQ(std::set(tested.begin(), tested.end()).size(), 300U);
}

TEST(ColumnWarnings, NameWhatNothingReadsWhatLeaksAndWhatOnlyLooksLikeANumberOrAClass) {
  const Scratch folder({{"t.csv", lines_of("note,shop_id,refund,noise,label", 400, [](int i) {
                           const int label = i % 10 == 0 ? 1 : 0;
                           return fmt::format("note {},{},{},{},{}", i, i % 7, label * (i + 1),
                                              RandomKey(i).bits() % 1000,
                                              i % 9 == 1   ? "unknown"
                                              : label == 1 ? "bad"
                                                           : "good");
                         })}});
  EXPECT_THAT(warnings_of_job(job_on(folder / "t.csv", "")),
              Mentions("nothing reads the column \"note\"", "data.types.shop_id", "data.missing: {label: [unknown]}"));
  EXPECT_THAT(warnings_of_job(job_on(folder / "t.csv", "missing: {label: unknown}")),
              AllOf(HasSubstr("\"refund\" alone nearly gives"), Not(HasSubstr("noise"))));
  EXPECT_EQ(warnings_of_job(job_on(
                folder / "t.csv", "missing: {label: unknown}, exclude: [note, refund], types: {shop_id: categorical}")),
            "");
  EXPECT_THAT(error_of([&] { prepared(job_on(folder / "t.csv", "exclude: [notes]")); }),
              HasSubstr("Did you mean \"note\""));
  EXPECT_THAT(error_of([&] { prepared(job_on(folder / "t.csv", "exclude: [label]")); }),
              HasSubstr("also named as the target"));
  EXPECT_THAT(error_of([&] { prepared(job_on(folder / "t.csv", "time: [note]")); }),
              Mentions("data.time", "data.split: {time: note}"));
}

TEST(ColumnWarnings, RgcnSaysThatTheTypesAreTheTarget) {
  const Scratch folder({{"edges.csv", lines_of("source,target,type", 40, [](int i) {
                           return fmt::format("{},{},{}", i, (i + 1) % 40, i % 2 == 0 ? "p" : "q");
                         })}});
  EXPECT_THAT(error_of([&] {
                warnings_of_job(job_on(folder.path(), "target: type",
                                       "task: edge_classification, model: {layers: [{type: rgcn, width: 4}]}"));
              }),
              HasSubstr("that is the target"));
}

}  // namespace
}  // namespace graphfit::test
