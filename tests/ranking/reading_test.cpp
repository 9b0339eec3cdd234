// The files and splits of tasks that rank, and what they refuse.

#include "data/encoding/ranking_schema.h"
#include "graphfit/data/convert.h"
#include "ranking/tastes.h"
#include "support/checks.h"

namespace graphfit::test {
namespace {

Config links_job(const fs::path& path, const std::string& data = "", const std::string& task = "recommendation",
                 const Overrides& more = {}) {
  return job_on(path, data, "task: " + task + ", model: {embedding: 4}, train: {epochs: 1}", more);
}

/// Such as "a>x", by part.
std::array<std::set<std::string>, 3> links_by_part(const Config& config) {
  const Dataset dataset = load_dataset(config.data);
  const PreparedData data = prepare(dataset, config.data, config.task);
  std::array<std::set<std::string>, 3> parts;
  for (size_t part = 0; const auto& examples : {data.train, data.val, data.test}) {
    for (const Step& step : Loader(examples, nullptr, {}).epoch(1)) {
      const Tensor rows = step.pack(0).wanted.rows;
      for (int64_t i = 0; i < rows.size(0); ++i)
        parts.at(part).insert(dataset.node_ids[rows[i][0].item<int64_t>()] + '>' +
                              dataset.node_ids[rows[i][1].item<int64_t>()]);
    }
    ++part;
  }
  return parts;
}

using Links = std::set<std::string>;

TEST(RankingFiles, PairsReadAlikeHoweverTheyAreSaved) {
  const Links expected{"1>1", "1>2", "1>3", "2>2", "3>1", "3>3"};
  for (const auto& [name, text] :
       Files{{"plain.csv", "user,item\n1,1\n1,2\n1,3\n2,2\n3,1\n3,3\n"},
             {"any_names.csv", "who;what\r\n1;1\r\n1;2\r\n\r\n1;3\r\n2;2\r\n3;1\r\n3;3\r\n1;1\r\n"},
             {"reversed.csv", "Ratings\n,movieId,userId\n0,1,1\n1,2,1\n2,3,1.0\n3,2,2\n4,1,3\n5,3,3\n"},
             {"bare.csv", "1,1\n1,2\n1,3\n2,2\n3,1\n3,3\n"},
             {"weights.txt", "1\t1\t9\n1\t2\t9\n1\t3\t9\n2\t2\t8\n3\t1\t9\n3\t3\t9\n"},
             {"ratings.dat", "1::1::5\n1::2::4.5\n1::3::5\n2::2::3\n3::1::5\n3::3::4\n"},
             {"spaces.txt", "# ratings\n1 1\n1 2\n1 3\n2 2\n3 1\n3 3\n"},
             {"lists.txt", "1 1 2 3\n2 2 \n3 1 3\n4\n"}}) {
    const Scratch folder(Files{{name, text}});
    EXPECT_EQ(links_by_part(links_job(folder / name, "split: {train: 1}"))[0], expected) << name;
  }
}

TEST(RankingFiles, PartsComeFromFilesTimesOrEachSourcesLast) {
  const Scratch files({{"train.txt", "a x y z\nb x\nc x y\n"}, {"Valid.txt", "b y\n"}, {"test.txt", "b z\nc x\n"}});
  EXPECT_THAT(links_by_part(links_job(files.path())), ElementsAre(::testing::SizeIs(6), Links{"b>y"}, Links{"b>z"}));
  EXPECT_THAT(links_by_part(links_job(files.path(), "split: {files: {train: train.txt, test: Valid.txt}, val: 0.34}")),
              ElementsAre(::testing::SizeIs(4), ::testing::SizeIs(2), Links{"b>y"}));

  const Scratch folder(Files{
      {"log.csv", "user,item,when\na,x,2024-03-01\na,y,2024-01-01\na,z,2024-02-01\nb,x,2024-04-01\na,y,2024-05-01\n"}});
  const auto parts = [&](const std::string& split) { return links_by_part(links_job(folder / "log.csv", split)); };
  EXPECT_THAT(parts("split: {time: when, val: 2024-03, test: 2024-04}"),
              ElementsAre(Links{"a>y", "a>z"}, Links{"a>x"}, Links{"b>x"}));
  EXPECT_THAT(parts("split: {time: when, last: 1}"), ElementsAre(Links{"a>y", "a>z", "b>x"}, Links{"a>x"}, IsEmpty()));
  EXPECT_THAT(parts("split: {last: 1}"), ElementsAre(Links{"a>x", "a>y", "b>x"}, Links{"a>z"}, IsEmpty()));
}

TEST(RankingFiles, TriplesAskInBothDirectionsAndKeepLeadingZeros) {
  const Scratch folder(
      {{"a.txt", "007\tknows\t7\n7\tknows\t8\n"}, {"b.csv", "object,subject,predicate\n7,007,knows\n8,7,knows\n"}});
  for (const char* file : {"a.txt", "b.csv"})
    EXPECT_EQ(links_by_part(links_job(folder / file, "split: {train: 1}", "triple_completion"))[0],
              Links({"007>7", "7>007", "7>8", "8>7"}));
}

TEST(RankingFiles, AGraphInAnotherFormatServesToo) {
  const Scratch folder(
      {{"nodes.csv", "id,size\nx,1\na,2\ny,3\nb,4\n"}, {"edges.csv", "source,target\na,x\nb,x\nb,y\n"}});
  train(links_job(folder.path(), "split: {train: 1}", "recommendation", {"output=" + (folder / "run").string()}),
        {.progress = false});
  const Predictions lists = predict(folder / "run", folder.path());
  EXPECT_THAT(lists.ids, ElementsAre("a"));
  EXPECT_THAT(lists.labels, ElementsAre("y"));
}

TEST(RankingFiles, AFriendshipIsInOnePartBothWays) {
  const Scratch folder(
      {{"once.csv", "source,target\na,b\na,c\na,d\n"}, {"twice.csv", "source,target\na,b\nb,a\nb,c\nc,b\nc,a\na,c\n"}});
  EXPECT_THAT(links_by_part(links_job(folder / "once.csv", "bipartite: false, undirected: true, split: {last: 1}")),
              ElementsAre(Links{"a>b", "b>a"}, Links{"a>c", "c>a"}, Links{"a>d", "d>a"}));
  EXPECT_THAT(links_by_part(links_job(folder / "twice.csv", "bipartite: false, split: {last: 1}")),
              ElementsAre(Links{"a>b", "b>a", "b>c", "c>b"}, IsEmpty(), Links{"a>c", "c>a"}));
}

TEST(RankingFiles, ConvertedPairsKeepTheirOrder) {
  const Scratch folder(Files{{"log.csv", "user,item\nb,x\nb,y\nb,z\na,z\na,y\na,x\n"}});
  convert(load_dataset(links_job(folder / "log.csv").data), folder / "converted");
  EXPECT_THAT(links_by_part(links_job(folder / "converted", "split: {last: 1}"))[2], ElementsAre("a>x", "b>z"));
}

TEST(RankingFiles, TheFileThatPredictIsGivenIsAllThatItReads) {
  const Scratch folder(
      {{"old.csv", "user,item,day\na,x,1\na,y,2\nb,x,3\nb,z,4\n"}, {"new.csv", "user,item\nc,x\na,y\n"}});
  for (const char* split :
       {"split: {files: {train: old.csv}, val: 0}", "edges: old.csv, split: {time: day, last: 1}"}) {
    train(links_job(folder.path(), split, "recommendation", {"output=" + (folder / "run").string()}),
          {.overwrite = true, .progress = false});
    EXPECT_THAT(predict(folder / "run", folder / "new.csv").ids, ElementsAre("c", "a")) << split;
  }
}

TEST(RankingFiles, WhatThisReleaseStoredStillOpens) {
  const fs::path run = source_path("tests/formats/run-v1-ranking");
  const Predictions lists = predict(run, run / "triples.txt", {.overrides = {"device=cpu"}, .top = 1});
  const std::vector<std::string> before = split_text(trim(read_file(run / "predictions.csv")), '\n');
  ASSERT_EQ(before.size(), lists.ids.size() + 1);
  for (int64_t row = 0; row < std::ssize(lists.ids); ++row) {
    EXPECT_EQ(split_text(before[row + 1], ',').at(2), lists.labels[row]);
    EXPECT_NEAR(std::stod(split_text(before[row + 1], ',').at(3)), lists.values[row][1].item<double>(), 1e-5);
  }
  const Trainer resumed(
      links_job(run / "triples.txt", "", "triple_completion", {"optimizer=adagrad", "train.epochs=3"}),
      run / "checkpoint.safetensors");
  EXPECT_EQ(resumed.data().schema.ranking->ids, Schema::load(run / "schema.json").ranking->ids);
}

TEST(RankingFiles, WhatIsWrongIsNamed) {
  Files files = links_of_both_kinds();
  files["last.txt"] = lines_of("", 60, [](int row) { return fmt::format("{} {} {}", row, row + 1, row % 2); });
  files["blank.csv"] = "user,item\na,x\n,y\n";
  files["torn.txt"] = lines_of("", 40, [](int row) { return row == 30 ? "3" : fmt::format("{} {} 5", row, row); });
  files["orders.csv"] = "order,user,thing\n1,a,x\n2,b,y\n";
  files["parts/train.csv"] = "user,item\na,x\nb,y\n";
  files["parts/test.csv"] = "a,y\nb,x\n";
  const Scratch folder(files);
  const auto refusal = [&](const std::string& file, const std::string& task, const Overrides& more = {}) {
    return error_of([&] { Trainer(links_job(folder / file, "", task, more)); });
  };
  EXPECT_THAT(refusal("", "recommendation"), Mentions("not clear which", "data.split: {files"));
  EXPECT_THAT(refusal("blank.csv", "recommendation"), Mentions("blank.csv:3", "\"user\" is blank"));
  EXPECT_THAT(refusal("orders.csv", "recommendation"), Mentions("orders.csv:1", "data.edges: {source"));
  EXPECT_THAT(refusal("parts", "recommendation"), Mentions("test.csv:1", "does not have the header"));
  EXPECT_THAT(refusal("pairs.csv", "recommendation", {"data.edges={relation: 2}"}), HasSubstr("triple_completion"));
  EXPECT_THAT(refusal("torn.txt", "recommendation"), HasSubstr("torn.txt:31"));
  EXPECT_THAT(refusal("blank.csv", "triple_completion"), Mentions("2 columns", "recommendation"));
  EXPECT_THAT(refusal("last.txt", "triple_completion"), HasSubstr("relation: 2"));
  EXPECT_THAT(refusal("triples.txt", "triple_completion", {"model.embedding=5"}), HasSubstr("even"));
  EXPECT_THAT(refusal("triples.txt", "triple_completion", {"sampler=neighbor", "model.layers=[sage]"}),
              HasSubstr("loss.over"));
  EXPECT_THAT(refusal("pairs.csv", "recommendation", {"metrics=[recall]"}), HasSubstr("k: 20"));
  EXPECT_THAT(refusal("pairs.csv", "recommendation", {"data.split={last: 1, test: 0.2}"}),
              HasSubstr("cannot be combined"));
  EXPECT_THAT(refusal("pairs.csv", "recommendation", {"data.split={files: {tset: a}}"}), HasSubstr("takes the form"));
  EXPECT_THAT(refusal("last.txt", "link_prediction", {"model.score=dot"}), HasSubstr("model.score"));
}

}  // namespace
}  // namespace graphfit::test
