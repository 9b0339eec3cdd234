#include "support/checks.h"
#include "support/files.h"
#include "support/graphs.h"

namespace graphfit::test {
namespace {

/// Three molecules, of which the second has no bond and no label.
Files molecules(const Files& changes = {}) {
  Files files = changes;
  files.merge(Files{{"raw/num-node-list.csv", "2\n1\n3\n"},
                    {"raw/num-edge-list.csv", "1\n0\n2\n"},
                    {"raw/edge.csv", "0,1\n0,2\n1,2\n"},
                    {"raw/edge-feat.csv", "0.5\n1.5\n2.5\n"},
                    {"raw/node-feat.csv", "5,0\n7,0\n5,1\n5,0\n5,0\n8,1\n"},
                    {"raw/graph-label.csv", "1\n\n0\n"},
                    {"split/scaffold/train.csv", "2\n1\n"},
                    {"split/scaffold/test.csv", "0\n"}});
  return files;
}

TEST(Ogb, ReadsACollectionFromAFolderItsRawFolderOrAZip) {
  const Scratch folder(molecules());
  const Scratch other;
  for (const fs::path& path : {folder.path(), folder / "raw", other.write_zip("set.zip", molecules())}) {
    const Dataset dataset = read_dataset(path);
    EXPECT_EQ(dataset.format, "ogb");
    EXPECT_THAT(values_of(dataset.graph.incoming().indices), ElementsAre(1, 0, 5, 5, 3, 4));
    EXPECT_THAT(values_of(dataset.graph.attribute(Level::edge, "edge_feat")),
                ElementsAre(0.5, 0.5, 1.5, 2.5, 1.5, 2.5));
    EXPECT_THAT(dataset.find(Level::node, "node_feat_0")->categories, ElementsAre("5", "7", "8"));
    const PreparedData data = prepare(dataset, {}, Task::graph_classification);
    ASSERT_EQ(data.train->count(), 1);
    EXPECT_EQ(data.train->row(0), 2);
    EXPECT_EQ(data.test->label(0), 1);
  }
}

TEST(Ogb, ReadsSeveralLabelsWithGapsAndOneDirectedGraph) {
  const Dataset several = read_dataset(Scratch(molecules({{"raw/graph-label.csv", "1,\n,\nnan,0\n"}})).path());
  EXPECT_THAT(values_of(several.graph.attribute(Level::graph, "label").nan_to_num(9)), ElementsAre(1, 9, 9, 9, 9, 0));

  const Dataset one = read_dataset(Scratch({{"raw/num-node-list.csv", "3\n"},
                                            {"raw/num-edge-list.csv", "1\n"},
                                            {"raw/edge.csv", "2,0\n"},
                                            {"raw/node-label.csv", "0\n1\n1\n"},
                                            {"split/time/valid.csv", "1\n"}})
                                       .path());
  EXPECT_FALSE(one.is_collection);
  EXPECT_EQ(one.graph.num_edges(), 1);
  EXPECT_EQ(prepare(one, {}, Task::node_classification).val->row(0), 1);
}

TEST(Ogb, ReadsFilesAsSpreadsheetsSaveThem) {
  const Dataset dataset = read_dataset(Scratch(molecules({{"raw/graph-label.csv", "1,\nN/A,\n0,\n"},
                                                          {"raw/edge.csv", "0;1;\r\n;;\r\n0;2;\r\n1;2;\r\n"},
                                                          {"mapping/mol.csv", "y,smiles\n1,CO\n,C\n0,CCF\n"}}))
                                           .path());
  EXPECT_THAT(values_of(dataset.graph.attribute(Level::graph, "label").nan_to_num(9)), ElementsAre(1, 9, 0));
  EXPECT_EQ(dataset.graph.num_edges(), 6);
  EXPECT_THAT(values_of(dataset.graph.attribute(Level::graph, "smiles")), ElementsAre(2, 0, 1));
}

TEST(Ogb, NamesTheFileAndLineOfAMistake) {
  const auto error = [](const Files& changes) {
    return error_of([&] { read_dataset(Scratch(molecules(changes)).path()); });
  };
  EXPECT_THAT(error({{"raw/edge.csv", "0,2\n0,2\n1,2\n"}}), Mentions("edge.csv:1", "leaves graph 0"));
  EXPECT_THAT(error({{"raw/edge.csv", "0,1\n0,2\n"}}), Mentions("edge.csv", "2 lines", "3 edges"));
  EXPECT_THAT(error({{"raw/node-feat.csv", "a,b\n"}}), Mentions("node-feat.csv:1", "no header"));
  EXPECT_THAT(error({{"raw/num-node-list.csv", "2\n-1\n3\n"}}), HasSubstr("num-node-list.csv:2"));
  EXPECT_THAT(error({{"split/scaffold/test.csv", "3\n"}}), Mentions("test.csv", "graph 3"));
  EXPECT_THAT(error({{"split/scaffold/test.csv", "2\n"}}), HasSubstr("another part"));
}

TEST(Ogb, MolesolHasItsPublishedCounts) {
  SKIP_WITHOUT_DATA("ogb/ogbg_molesol");
  const PreparedData data = prepare(read_dataset(public_data("ogb/ogbg_molesol")), {}, Task::graph_regression);
  EXPECT_EQ(data.graph.num_graphs(), 1128);
  EXPECT_THAT((std::vector{data.train->count(), data.val->count(), data.test->count()}), ElementsAre(902, 113, 113));
  EXPECT_EQ(data.shape.node.categories.size(), 9U);
  EXPECT_EQ(data.shape.edge.categories.size(), 3U);
  EXPECT_EQ(make_undirected(data.graph).num_edges(), data.graph.num_edges());
}

}  // namespace
}  // namespace graphfit::test
