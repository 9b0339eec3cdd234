#include <set>

#include "support/checks.h"
#include "support/files.h"
#include "support/graphs.h"

namespace graphfit::test {
namespace {

Dataset table_of(const std::string& text, const ColumnTypes& types = {}) {
  return read_dataset(Scratch().write("nodes.csv", text), {types});
}

std::vector<int64_t> rows_of(const Examples& examples) {
  std::vector<int64_t> rows(examples.count());
  for (int64_t i = 0; i < examples.count(); ++i) rows[i] = examples.row(i);
  return rows;
}

const char* const samples =
    "id,mass,element,label,split\na,1,C,x,train\nb,3,O,y,train\nc,,C,x,valid\nd,100,N,y,Test\ne,5,C,,train\n";

TEST(Prepare, EncodesFeaturesAndFillsBlanksFromTheTrainingSplit) {
  const Warnings warnings;
  const PreparedData data = prepare(table_of(samples), {}, Task::node_classification);
  EXPECT_THAT(values_of(data.graph.attribute(Level::node, attribute::numeric)), ElementsAre(1, 3, 3, 100, 5));
  EXPECT_THAT(to_vector<int32_t>(data.graph.attribute(Level::node, attribute::categorical)),
              ElementsAre(0, 2, 0, 1, 0));
  EXPECT_EQ(data.graph.attributes().node.size(), 2U) << "labels and the split must not reach the model";
  EXPECT_EQ(data.shape.node.width(), 4);
  EXPECT_THAT(rows_of(*data.train), ElementsAre(0, 1));
  EXPECT_THAT(rows_of(*data.val), ElementsAre(2));
  EXPECT_THAT(rows_of(*data.test), ElementsAre(3));
  EXPECT_THAT(warnings.text(), Mentions("\"mass\"", "1 blank"));
}

TEST(Prepare, ASavedSchemaEncodesOtherDataInTheSameWay) {
  const Scratch folder;
  prepare(table_of(samples), {}, Task::node_classification).schema.save(folder / "schema.json");
  const Schema schema = Schema::load(folder / "schema.json");
  const auto apply = [&](const std::string& text) {
    return prepare(table_of(text, schema.column_types()), {.split = SplitOptions{1, 0, 0}}, schema);
  };
  const PreparedData data = apply("label,element,extra,mass\ny,O,1,\ny,Zn,2,\n");
  EXPECT_THAT(values_of(data.graph.attribute(Level::node, attribute::numeric)), ElementsAre(3, 3));
  EXPECT_THAT(values_of(data.graph.attribute(Level::node, attribute::categorical)), ElementsAre(2, -1));
  EXPECT_EQ(data.train->label(0), 1);
  EXPECT_THAT(error_of([&] { apply("label,element,mas\ny,O,1\n"); }), Mentions("\"mass\"", "Did you mean \"mas\"?"));
  EXPECT_THAT(error_of([&] { apply("label,element,mass\nz,O,1\n"); }), Mentions("class \"z\"", "does not know"));
  EXPECT_THAT(error_of([&] { Schema::load(folder.write("new.json", R"({"version": 99})")); }),
              HasSubstr("newer graphfit"));
}

TEST(Prepare, WeightAndTypeAreNotEdgeFeatures) {
  const Scratch folder(
      {{"nodes.csv", "id,label\na,0\nb,1\n"}, {"edges.csv", "source,target,weight,type,length\na,b,2,7,9\n"}});
  const PreparedData data = prepare(read_dataset(folder.path()), {.undirected = true}, Task::node_classification);
  EXPECT_THAT(values_of(data.graph.attribute(Level::edge, attribute::weight)), ElementsAre(2, 2));
  EXPECT_THAT(values_of(data.graph.attribute(Level::edge, attribute::type)), ElementsAre(0, 0));
  EXPECT_EQ(data.shape.edge.width(), 1);
}

TEST(Prepare, ARandomSplitIsExactDisjointStratifiedAndSeeded) {
  std::string text = "label\n";
  for (int i = 0; i < 200; ++i) text += i % 10 == 0 ? "rare\n" : "common\n";
  const Dataset dataset = table_of(text);
  for (uint64_t seed = 0; seed < 10; ++seed) {
    const PreparedData data = prepare(dataset, {}, Task::node_classification, seed);
    std::set<int64_t> all;
    for (const auto& [part, count] : {std::pair(data.train, 160), {data.val, 20}, {data.test, 20}}) {
      const auto rows = rows_of(*part);
      EXPECT_EQ(part->count(), count);
      EXPECT_NEAR(std::ranges::count_if(rows, [](int64_t row) { return row % 10 == 0; }), 0.1 * count, 1);
      all.insert(rows.begin(), rows.end());
    }
    EXPECT_EQ(all.size(), 200U);
    EXPECT_EQ(rows_of(*data.test), rows_of(*prepare(dataset, {}, Task::node_classification, seed).test));
    EXPECT_NE(rows_of(*data.test), rows_of(*prepare(dataset, {}, Task::node_classification, seed + 1).test));
  }
}

TEST(Prepare, ANodeTaskOnACollectionDrawsGraphsAndMasksTheirNodes) {
  const Scratch folder(
      Files{{"nodes.csv", "graph,id,label,split\ng,0,a,train\ng,1,b,test\nh,0,,train\nh,1,b,train\nk,0,a,test\n"}});
  const PreparedData data = prepare(read_dataset(folder.path()), {}, Task::node_classification);
  EXPECT_THAT(rows_of(*data.train), ElementsAre(0, 1));
  const Pack pack = data.train->collate(std::vector<Draw>{{1, 0}, {0, 1}}, RandomKey(0), std::launch::deferred).get();
  EXPECT_THAT(values_of(pack.wanted.rows), ElementsAre(1, 2));
  EXPECT_THAT(values_of(pack.targets), ElementsAre(1, 0));
}

TEST(Prepare, AGraphTaskTakesASplitThatIsRepeatedOnTheNodes) {
  const auto prepared = [](const std::string& nodes) {
    const Scratch folder({{"graphs.csv", "graph,label\ng,a\nh,b\n"}, {"nodes.csv", "graph,split\n" + nodes}});
    return prepare(read_dataset(folder.path()), {}, Task::graph_classification);
  };
  EXPECT_THAT(rows_of(*prepared("g,test\ng,test\nh,train\n").test), ElementsAre(0));
  EXPECT_THAT(error_of([&] { prepared("g,test\ng,train\nh,train\n"); }), Mentions("graph g", "different parts"));
}

TEST(Prepare, WarnsOfLabelsAndColumnsThatProbablyMeanSomethingElse) {
  const Warnings warnings;
  prepare(table_of("label,train_mask\n-1,1\n0,0\n1,1\n"), {}, Task::node_classification);
  prepare(table_of("label,split\nyes,train\nYes,test\n"), {.split = SplitOptions{}}, Task::node_classification);
  EXPECT_THAT(warnings.text(), Mentions("-1 among its classes", "train_mask is a feature", "letter case",
                                        "replaces the data's own split"));
}

TEST(Prepare, ExplainsAWrongTargetFeatureOrSplit) {
  const auto error = [](const std::string& text, const DataOptions& options, Task task = Task::node_classification) {
    return error_of([&] { prepare(table_of(text), options, task); });
  };
  EXPECT_THAT(error(samples, {.target = {"lable"}}), Mentions("data.target", "Did you mean \"label\"?"));
  EXPECT_THAT(error(samples, {.features = {{"mas"}}}), Mentions("data.features", "Did you mean \"mass\"?"));
  EXPECT_THAT(error(samples, {.features = {{"label"}}}), HasSubstr("is the target"));
  EXPECT_THAT(error(samples, {}, Task::graph_classification), HasSubstr("needs many graphs"));
  EXPECT_THAT(error("label\n0.5\n1\n", {}), HasSubstr("measurement"));
  EXPECT_THAT(error("label,split\na,holdout\n", {}), Mentions("\"holdout\"", "data.split"));
  EXPECT_THAT(error("id,label,x\nq,a,inf\n", {}), Mentions("infinite", "node q"));
}

TEST(MixingData, IsImbalancedHeavyTailedAndRepeatable) {
  const Dataset dataset = MixingGenerator({}).generate();
  const Tensor sizes = at::diff(dataset.graph.graph_offsets());
  EXPECT_GT(sizes.max().item<int64_t>(), 20 * sizes.median().item<int64_t>());
  const auto shares = values_of(at::bincount(dataset.graph.attribute(Level::graph, "label")) / 1000.0);
  EXPECT_THAT(shares, ElementsAre(::testing::DoubleNear(0.7, 0.05), ::testing::DoubleNear(0.2, 0.05),
                                  ::testing::DoubleNear(0.1, 0.05)));
  EXPECT_TRUE(MixingGenerator({}).generate().graph.incoming().indices.equal(dataset.graph.incoming().indices));
}

}  // namespace
}  // namespace graphfit::test
