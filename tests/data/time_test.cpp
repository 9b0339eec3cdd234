#include "data/time/moments.h"
#include "data/time/time_order.h"
#include "support/checks.h"
#include "support/files.h"

namespace graphfit::test {
namespace {

TEST(Times, TheUsualSpellingsGiveTheSameMoment) {
  const auto moment = [](const char* text) {
    return parse_moment(text, DateOrder::day_first).value_or(Moment{NAN}).utc;
  };
  constexpr double midnight = 1709596800;  // date -u -d 2024-03-05 +%s
  for (const char* text : {"2024-03-05", "5.3.2024", "05/03/24", "20240305", "5 Mar 2024", "March 5th, 2024",
                           "5-Mar-24", "Tuesday, 5 March 2024", "2024/3/5 12:00 AM", "2024-03-05T00:00:00.000Z",
                           "2024-03-05 02:00+02:00", "Mon, 04 Mar 2024 18:30:00 -0530"})
    EXPECT_EQ(moment(text), midnight) << text;
  EXPECT_EQ(moment("5 Mar 2024 9pm"), midnight + 21 * 3600);
  EXPECT_EQ(moment("2024-03-04 24:00"), midnight);
  EXPECT_EQ(parse_moment("2024-03-05 02:00+02:00", DateOrder::day_first)->local, midnight + 7200);
  for (const char* text : {"30.02.2024", "Total", "13/13/2024", "12345", "1-2", "a:b"})
    EXPECT_TRUE(std::isnan(moment(text))) << text;
}

TEST(Times, RandomMomentsSurviveTheCLibrarysSpellings) {
  RandomStream random{RandomKey(0)};
  for (int i = 0; i < 300; ++i) {
    const std::time_t moment = random.below(2'000'000'000);
    std::tm fields{};
    gmtime_r(&moment, &fields);
    for (const auto& [format, order] : {std::pair("%FT%TZ", DateOrder::month_first),
                                        {"%m/%d/%Y %I:%M:%S %p", DateOrder::month_first},
                                        {"%d.%m.%y %T", DateOrder::day_first},
                                        {"%a, %d %b %Y %T GMT", DateOrder::year_first}}) {
      std::string text(64, ' ');
      text.resize(std::strftime(text.data(), text.size(), format, &fields));
      ASSERT_EQ(parse_moment(text, order).value_or(Moment()).utc, moment) << text;
    }
  }
}

TEST(Times, AColumnTellsItsOrderOrAsks) {
  const auto first_of = [](const std::string& cells, std::optional<DateOrder> order = {}) {
    const Dataset table = read_dataset(Scratch().write("t.csv", "when\n" + cells));
    return times_of(table, table.columns[0], order).utc[0].item<double>();
  };
  constexpr double march_5 = 1709596800;
  EXPECT_EQ(first_of("05/03/2024\n13/03/2024\n"), march_5);
  EXPECT_EQ(first_of("03/05/2024\n03/13/2024\n"), march_5);
  EXPECT_EQ(first_of("1709596800000\n"), march_5);
  EXPECT_THAT(error_of([&] { first_of("03/05/2024\n"); }), Mentions("03/05/2024", "data.dates"));
  EXPECT_EQ(first_of("03/05/2024\n", DateOrder::month_first), march_5);
  EXPECT_THAT(error_of([&] { first_of("2024-03-05\nsoon\n"); }), Mentions("soon", "data.missing.when"));
}

TEST(Times, AMissingStepIsNamedButShortMonthsAreNone) {
  const auto warnings_for = [](const std::string& dates) {
    const Dataset table = read_dataset(Scratch().write("t.csv", "date\n" + dates));
    const Warnings warnings;
    check_time_order(table, time_columns(table, {}));
    return warnings.text();
  };
  EXPECT_EQ(warnings_for("1/1/2024\n2/1/2024\n3/1/2024\n4/1/2024\n"), "");
  EXPECT_EQ(warnings_for("Dec 2023\nJan 2024\nFeb 2024\n"), "");
  EXPECT_THAT(warnings_for("30 Jan 2024\n31 Jan 2024\n1 Feb 2024\n3 Feb 2024\n"), Mentions("1 place", "3 Feb 2024"));
}

TEST(Times, AColumnOfNumbersIsReadInOneWayThroughout) {
  const auto steps_in = [](const std::string& cells) {
    const Dataset table = read_dataset(Scratch().write("t.csv", "when\n" + cells));
    return values_of(at::diff(times_of(table, table.columns[0], {}).utc));
  };
  EXPECT_THAT(steps_in("19500100\n19500101\n19500199\n"), ElementsAre(1, 98));
  EXPECT_THAT(steps_in("99000000000\n101000000000\n"), ElementsAre(2e6));
  EXPECT_THAT(steps_in("202312\n202401\n"), ElementsAre(31 * 86400));
}

TEST(Times, HoursQuartersAndDaysWithNoYearAreCheckedToo) {
  const auto fault_in = [](const std::string& text) {
    const Dataset table = read_dataset(Scratch().write("t.csv", text));
    const Warnings warnings;
    const std::string error = error_of([&] { check_time_order(table, time_columns(table, {})); });
    return (error.starts_with('(') ? "" : error) + warnings.text();
  };
  for (const char* text :
       {"date,hour\n2020-01-01,23\n2020-01-01,24\n2020-01-02,1\n",
        "date,hour\n2020-01-01,0.5\n2020-01-01,1\n2020-01-01,1.5\n", "date\n31 Aug 2020\n01 Sept 2020\n",
        "date\n2020-Q4\n2021-Q1\n", "date\nNov 30\nDec 1\nDec 2\n", "date\nNov-08\nDec-08\nJan-09\n"})
    EXPECT_EQ(fault_in(text), "") << text;
  for (const char* text : {"date\n2021-Q1\n2020-Q4\n", "date\n2020-W06\n2020-W05\n"})
    EXPECT_THAT(fault_in(text), HasSubstr("oldest first, and")) << text;
}

}  // namespace
}  // namespace graphfit::test
