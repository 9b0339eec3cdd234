#include "stress/stress.h"

namespace graphfit::test {
namespace {

TEST_F(Stress, AnAbsurdValueIsRefusedByItsKeyBeforeItTakesTheMemory) {
  const std::map<std::string, std::vector<std::string>> cases{
      {"model.layers.0", {"model.layers.0.width=4096", "model.layers.0.repeat=40"}},
      {"model.layers.1", {"model.layers=[{type: gcn, width: 64}, {type: gcn, width: 64, repeat: 10000}]"}},
      {"sampler.fanout", {"sampler={type: neighbor, fanout: 1000000, replacement: true}"}},
      {"data.split", {"data.split.folds=100000"}},
      {"sampler.draws", {"sampler={type: weighted, draws: 1e9}"}},
      {"data.negatives", {"task=link_prediction", "model.layers.1.width=4", "data.negatives=1e6"}},
      {"data.generate.rows",
       {"data={generate: {type: waves, rows: 1e12}}", "task=forecasting", "model={encoder: gru}"}},
      {"data.generate.graphs", {"data={generate: {type: mixing, graphs: 1e9}}", "task=graph_classification"}}};
  int64_t growth = 0;
  for (const auto& [key, overrides] : cases) {
    const Outcome outcome = graphfit({"train", "job.yaml"}, overrides);
    EXPECT_THAT(outcome.status, ::testing::AnyOf(2, 3)) << key;
    EXPECT_THAT(outcome.err, HasSubstr(key));
    growth = std::max(growth, growth_of(outcome));
  }
  SKIP_UNDER_SANITIZERS();
  EXPECT_LT(growth, 256 * mebibyte);
}

TEST_F(Stress, AGzipThatUnpacksPastTheLimitIsRefusedInLittleMemory) {
  std::string rows;
  while (rows.size() < 16 * mebibyte) rows += "1,2\n";
  // A gzip file may be many, end to end.
  const std::string member = read_file(folder.write_gzip("member.gz", rows));
  std::string packed = read_file(folder.write_gzip("header.gz", "x,label\n"));
  for (int copy = 0; copy < 64; ++copy) packed += member;
  folder.write("bomb.csv.gz", packed);
  const Outcome outcome = graphfit({"inspect", "bomb.csv.gz"});
  EXPECT_EQ(outcome.status, 2);
  EXPECT_THAT(outcome.err, Mentions("bomb.csv.gz", "unpack"));
  SKIP_UNDER_SANITIZERS();
  EXPECT_LT(growth_of(outcome), 256 * mebibyte);
}

TEST_F(Stress, ATightlyPackedFileWithinTheLimitIsReadWhole) {
  std::string rows = "x,label\n";
  for (int row = 0; row < 300'000; ++row) rows += "1.000000000000000000000000,a\n";
  const Dataset dataset = read_dataset(folder.write_gzip("t.csv.gz", rows + "2,b\n"));
  EXPECT_EQ(dataset.graph.num_nodes(), 300'001);
}

TEST_F(Stress, AnEmptyConfigAndANoBreakSpaceAreNamedAsTheCause) {
  const auto error_in = [&](const std::string& text) {
    return error_of([&] { load_config(folder.write("other.yaml", text)); });
  };
  EXPECT_THAT(error_in("\n"), Mentions("other.yaml", "is empty"));
  EXPECT_THAT(error_in("task: node_classification\nmodel: {}\ndata:\n  path:\u00a0ring\n"),
              Mentions("other.yaml:4", "U+00A0"));
  EXPECT_THAT(error_in("{task: node_classification, model: {}, data: {path: a\u00a0b}}"), HasSubstr("nothing"));

  answer({"train", "job.yaml"});
  folder.write("run/config.yaml", "");
  const Outcome outcome = graphfit({"train", "job.yaml", "--resume"});
  EXPECT_EQ(outcome.status, 2);
  EXPECT_THAT(outcome.err, Mentions("config.yaml is empty", "train.start_from"));
}

TEST_F(Stress, EscapeCodesInDataNeverReachTheTerminal) {
  folder.write("t.csv", lines_of("\x1b[31mtitle,label", 30, [](int row) {
                 return fmt::format("{},{}", row, row % 2 == 0 ? "\x1b]0;title\a" : "\u009b2J");
               }));
  for (const auto& words : std::vector<std::vector<std::string>>{
           {"inspect", "t.csv"}, {"init", "t.csv"}, {"train", "job.yaml", "data={path: t.csv, target: y}"}}) {
    const Outcome outcome = graphfit(words);
    EXPECT_THAT(outcome.out + outcome.err,
                AllOf(HasSubstr("title"), Not(HasSubstr("\x1b")), Not(HasSubstr("\a")), Not(HasSubstr("\u009b"))))
        << words[0];
  }
}

TEST_F(Stress, ALauncherOfAnotherMpiIsRefused) {
  const ScopedVariable size("PMI_SIZE", "2");
  const ScopedVariable rank("PMI_RANK", "0");
  const Outcome outcome = graphfit({"train", "job.yaml"});
  EXPECT_EQ(outcome.status, 2);
  EXPECT_THAT(outcome.err, HasSubstr("MPI"));
  EXPECT_FALSE(fs::exists(folder / "run"));
}

}  // namespace
}  // namespace graphfit::test
