// What the keys of `data` say about files, and what happens without them.

#include "data/contents.h"
#include "support/tables.h"

namespace graphfit::test {
namespace {

std::pair<int64_t, int64_t> nodes_and_edges(const Dataset& dataset) {
  return {dataset.graph.num_nodes(), dataset.graph.num_edges()};
}

/// Reads with the lines that the refusal proposes.
Dataset load_as_advised(const fs::path& path) {
  const std::string refusal = error_of([&] { read_dataset(path); });
  const size_t start = refusal.find("\ndata:\n");
  if (start == std::string::npos) throw std::runtime_error("no lines are proposed in: " + refusal);
  return load_dataset(
      parse_config(refusal.substr(start) + "\ntask: link_prediction\nmodel: {}", {"data.path=" + path.string()}).data);
}

std::string ring_of(int nodes, const std::string& header, char separator = ',') {
  return lines_of(header, nodes, [&](int i) { return fmt::format("{}{}{}", i, separator, (i + 1) % nodes); });
}

TEST(Layouts, EdgesWithNoHeaderAreRefusedButAHeaderOfNumbersMayBeReal) {
  const Scratch folder({{"ratings.csv", lines_of("", 120, [](int i) {
                           return fmt::format("{},{},{},{}", (i * 7 + 5) % 40, i * 11 % 39, i % 5 - 9, 1600000000 + i);
                         })}});
  const Dataset edges = load_as_advised(folder / "ratings.csv");
  EXPECT_EQ(nodes_and_edges(edges), std::pair(40L, 120L));
  EXPECT_NE(edges.find(Level::edge, "c3"), nullptr);
  EXPECT_EQ(load_with(folder / "ratings.csv", "nodes: {header: true}").graph.num_nodes(), 119);
  const std::string speeds =
      lines_of("773869,767541,767542", 50, [](int i) { return fmt::format("{0}.5,6{0},{0}.25", i % 9); });
  EXPECT_EQ(read_one("speeds.csv", speeds).graph.num_nodes(), 50);
  EXPECT_THAT(error_in("flowers.csv", "5.1,3.5,red\n4.9,3.0,blue\n5.4,3.9,red\n"),
              Mentions("flowers.csv:1", "header: false"));
}

TEST(Layouts, TwoTablesInTextFilesAreNoClasses) {
  const Scratch folder({{"graph_edges.txt", ring_of(40, "node_id\tnode_id", '\t')},
                        {"node_feature_label.txt", lines_of("node_id\tfeature\tlabel", 40, [](int i) {
                           return fmt::format("{}\t1,0,{},1,0\t{}", i, i % 2, i % 3);
                         })}});
  const Dataset dataset = load_as_advised(folder.path());
  EXPECT_EQ(nodes_and_edges(dataset), std::pair(40L, 40L));
  EXPECT_EQ(dataset.find(Level::node, "feature")->type, ColumnType::series);
  const Scratch pairs({{"train.txt", ring_of(30, "", ' ')}, {"test.txt", ring_of(20, "", ' ')}});
  EXPECT_THAT(error_of([&] { read_dataset(pairs.path()); }), HasSubstr("edges: {file: train.txt"));
}

TEST(Layouts, FeaturesEdgesAndLabelsAreJoinedByTheirKeys) {
  const Files files{
      {"tx_features.csv",
       lines_of("", 30, [](int i) { return fmt::format("{},{},0.{}", 1000 + i * 17 % 30, i % 3 + 1, i + 5); })},
      {"tx_edgelist.csv", lines_of("txId1,txId2", 29, [](int i) { return fmt::format("{},{}", 1000 + i, 1001 + i); })},
      {"tx_classes.csv", lines_of("txId,class", 30, [](int i) {
         return fmt::format("{},{}", 1029 - i, i % 3 == 0 ? "unknown" : std::to_string(i % 3));
       })}};
  const Scratch folder(files);
  const std::string keys =
      "nodes: {file: tx_features.csv, id: 0, header: false}, edges: {file: tx_edgelist.csv, source: txId1, target: "
      "txId2}, "
      "labels: {file: tx_classes.csv, id: txId}";
  const std::multiset<std::string> said = contents(load_with(folder.path(), keys + ", missing: {class: [unknown]}"));
  EXPECT_EQ(said.size(), 59U);
  EXPECT_THAT(said, AllOf(Contains("1000 c1=1 c2=0.5 class=2"), Contains("1017 c1=2 c2=0.6000000238418579 class=nan"),
                          Contains("1000>1001")));
  EXPECT_EQ(contents(load_as_advised(folder.path())), contents(load_with(folder.path(), keys)));
  const Scratch elsewhere;
  EXPECT_EQ(contents(load_with(elsewhere.write_zip("tx.zip", files), keys)), contents(load_with(folder.path(), keys)));
  EXPECT_THAT(error_of([&] { load_with(folder.path(), "edges: tx_edgelst.csv"); }),
              HasSubstr("Did you mean \"tx_edgelist.csv\""));
  EXPECT_THAT(error_of([&] { load_with(folder.path(), "edges: {file: tx_edgelist.csv, source: txid3}"); }),
              Mentions("data.edges.source", "txId1"));
}

TEST(Layouts, LabelsBesideEdgesAreUsedAndAnyOtherFileIsNamed) {
  const Scratch folder({{"edges.csv", ring_of(4, "source,target")},
                        {"target.csv", "id,target\n2,1\n9,0\n"},
                        {"extra.csv", "a\n1\n"},
                        {"README.txt", "hello"}});
  const Warnings warnings;
  EXPECT_THAT(contents(read_dataset(folder.path())),
              AllOf(Contains("2 target=1"), Contains("9 target=0"), Contains("0 target=nan"), Contains("3>0")));
  EXPECT_THAT(warnings.text(), AllOf(HasSubstr("extra.csv is not read"), Not(HasSubstr("README"))));
  const Warnings after_saying_so;
  load_with(folder.path(), "exclude: [extra.csv]");
  EXPECT_EQ(after_saying_so.text(), "");
}

TEST(Layouts, LabelsJoinAnyFormatAndNameAnUnknownNode) {
  const Scratch folder(
      {{"g.dot", "digraph {a -> b}"}, {"known.csv", "id,label\nb,x\n"}, {"odd.csv", "id,label\nb,x\nc,y\n"}});
  EXPECT_THAT(contents(load_with(folder / "g.dot", "labels: known.csv")),
              UnorderedElementsAre("a label=", "b label=x", "a>b"));
  EXPECT_THAT(error_of([&] { load_with(folder / "g.dot", "labels: odd.csv"); }),
              Mentions("odd.csv:3", "data.repair.unknown_nodes"));
}

TEST(Layouts, OtherUsualNamesOfTheEndsAreEdges) {
  for (const char* header : {"id_1,id_2", "txId1,txId2", "~from,~to", "node1,node2", ":START_ID,:END_ID"}) {
    EXPECT_EQ(nodes_and_edges(read_one("pairs.csv", ring_of(6, header))), std::pair(6L, 6L)) << header;
    EXPECT_EQ(nodes_and_edges(read_dataset(Scratch({{"edges.csv", ring_of(6, header)}}).path())), std::pair(6L, 6L))
        << header;
  }
  EXPECT_EQ(nodes_and_edges(read_one("points.csv", ring_of(6, "x1,x2"))), std::pair(6L, 0L));
}

TEST(Layouts, Neo4jGremlinAndContentFilesNeedNoKeys) {
  for (const Files& files :
       {Files{{"people.csv", "personId:ID(P),size:int,zip:string,:LABEL,x:IGNORE\na,1,007,A,?\nb,2,008,B,?\n"},
              {"knows.csv", ":START_ID(P),:END_ID(P),:TYPE\na,b,NEXT\n"}},
        Files{{"v.csv", "~id,~label,size:Int,zip:String\na,A,1,007\nb,B,2,008\n"},
              {"e.csv", "~id,~from,~to,~label\ne0,a,b,NEXT\n"}}})
    EXPECT_THAT(contents(read_dataset(Scratch(files).path())),
                UnorderedElementsAre("a label=A size=1 zip=007", "b label=B size=2 zip=008", "a>b type=NEXT"));
  EXPECT_EQ(read_one("likes.csv", ":START_ID(User),:END_ID(Film)\n1,1\n").graph.num_nodes(), 2);
  const Scratch papers({{"toy.content", "7\t1\t0\tx\n8\t0\t1\ty\n"}, {"toy.cites", "7\t8\n"}});
  for (const fs::path& path : {papers.path(), papers / "toy.cites"})
    EXPECT_THAT(contents(read_dataset(path)),
                UnorderedElementsAre("7 features=1,0 label=x", "8 features=0,1 label=y", "8>7"));
}

TEST(Layouts, AnIdThatPandasWroteAsADecimalIsTheSameNode) {
  EXPECT_EQ(nodes_and_edges(read_dataset(Scratch(Files{{"edges.csv", "source,target\n1,2.0\n2,3.0\n3,1.0\n"}}).path())),
            std::pair(3L, 3L));
  EXPECT_EQ(read_dataset(Scratch({{"nodes.csv", "id\n1\n1.0\n"}, {"edges.csv", "source,target\n1,1.0\n"}}).path())
                .graph.num_nodes(),
            2);
}

TEST(Layouts, UserFiveIsNotItemFive) {
  const Scratch folder(Files{{"edges.csv", "user_id,item_id,rating\n5,5,4\n5,6,3\n6,5,1\n"}});
  EXPECT_EQ(nodes_and_edges(load_as_advised(folder.path())), std::pair(4L, 3L));
  EXPECT_EQ(nodes_and_edges(load_with(folder.path(), "bipartite: true")), std::pair(4L, 3L));
  const Warnings warnings;
  EXPECT_EQ(load_with(folder.path(), "edges: {source: user_id, target: item_id}").graph.num_nodes(), 2);
  EXPECT_THAT(warnings.text(), HasSubstr("data.bipartite"));
  folder.write("items.csv", "item_id,price\n5,50\n6,60\n");
  EXPECT_THAT(contents(load_with(folder.path(), "bipartite: true, nodes: {file: items.csv, id: item_id}")),
              AllOf(Contains("5 bipartite=target price=50"), Contains("5 bipartite=source price=nan")));
  folder.write("nodes.csv", "id\n5\n6\n");
  EXPECT_THAT(error_of([&] { load_with(folder.path(), "bipartite: true"); }),
              Mentions("edges.csv:2", "both a source and a target"));
}

TEST(Cells, ABlankAtTheEndAndALineBreakInQuotesAreCells) {
  for (const char* name : {"signed.csv", "signed.txt"})
    EXPECT_THAT(contents(read_one(name, "id1,id2,sign\n0,1,1.0\n1,2,\n")),
                AllOf(Contains("0>1 sign=1"), Contains("1>2 sign=nan")))
        << name;
  EXPECT_THAT(contents(read_one("e.txt", "1,2,\n2,3,5\n")), Contains("2>3 weight=5"));
  const Dataset reviews =
      read_one("r.csv", lines_of("review,stars", 30, [](int i) {
                 return fmt::format("\"Good, kind, fair.\n\nHot, thick, red, {}.\n\nOne, two, three\",{}", i, i % 5);
               }));
  EXPECT_EQ(reviews.graph.num_nodes(), 30);
  EXPECT_EQ(reviews.columns.size(), 2U);
}

TEST(Cells, ADatabasesNullIsABlankAndATrailingMinusIsRefused) {
  EXPECT_THAT(contents(read_one("t.csv", "x,c\n1,a\n\\N,\\N\n")), UnorderedElementsAre("0 c=a x=1", "1 c= x=nan"));
  EXPECT_THAT(error_in("t.csv", "x\n0.5\n0.89-\n0.7-\n0.1-\n"), Mentions("t.csv:3", "0.89-"));
}

TEST(Cells, FurtherSpellingsOfABlankReachEveryFormatButNoId) {
  const Scratch folder({{"nodes.csv", "id,x,c\n0,0.0,0\n1,none,b\n2,3,c\n"}, {"edges.csv", "source,target\n0,1\n"}});
  EXPECT_THAT(contents(load_with(folder.path(), "missing: {'*': [0], x: none}")),
              UnorderedElementsAre("0 c= x=nan", "1 c=b x=nan", "2 c=c x=3", "0>1"));
  convert(load_with(folder.path(), "missing: {x: none}"), folder / "converted");
  EXPECT_THAT(contents(load_with(folder / "converted", "missing: {x: [3], c: [b]}")),
              UnorderedElementsAre("0 c=0 x=0", "1 c= x=nan", "2 c=c x=nan", "0>1"));
}

TEST(Encodings, OneThatIsNotEvidentIsNamedByTheKeyOrByAWarning) {
  const Scratch folder({{"gbk.csv", "city\n\xB1\xB1\xBE\xA9\n"},
                        {"sjis.csv", "city\n\x93\x8C\x8B\x9E\n"},
                        {"utf8.csv", "city\n北京上海\n"}});
  EXPECT_THAT(load_with(folder / "gbk.csv", "encoding: gbk").columns[0].categories, ElementsAre("北京"));
  EXPECT_THAT(load_with(folder / "sjis.csv", "encoding: Shift-JIS").columns[0].categories, ElementsAre("東京"));
  EXPECT_THAT(load_with(folder / "utf8.csv", "encoding: gbk").columns[0].categories, ElementsAre("北京上海"));
  EXPECT_THAT(error_of([&] { load_with(folder / "gbk.csv", "encoding: klingon"); }), HasSubstr("data.encoding"));
  const Warnings warnings;
  read_dataset(folder / "gbk.csv");
  EXPECT_THAT(warnings.text(), Mentions("gbk.csv:2", "data.encoding"));
  EXPECT_THAT(
      read_one("g.graphml",
               "<?xml version='1.0' encoding='GBK'?><graphml><graph><node id='\xB1\xB1\xBE\xA9'/></graph></graphml>")
          .node_ids,
      ElementsAre("北京"));
}

TEST(Encodings, UnicodeWithNoMarkAndMixedLinesStillRead) {
  for (const bool is_big_endian : {false, true}) {
    std::string wide;
    for (const char letter : std::string("id\tname\r\na\t\xE9\r\n"))
      wide += is_big_endian ? std::string{'\0', letter} : std::string{letter, '\0'};
    EXPECT_THAT(contents(read_one("t.tsv", wide)), ElementsAre("a name=é"));
  }
  EXPECT_THAT(read_one("t.csv",
                       "name\nPe\xF1"
                       "a\n\xC3\xA9\n\x80\x81\n")
                  .columns[0]
                  .categories,
              ElementsAre("Peña", "é", "€\xC2\x81"));
}

TEST(Layouts, ARealHeaderMayBeLikeACellAndAFirstRowMayHaveAGap) {
  const std::string words = lines_of(
      "word,tag", 60, [](int i) { return fmt::format("{},t{}", i == 7 ? "word" : "w" + std::to_string(i), i % 3); });
  EXPECT_EQ(read_one("t.csv", words).graph.num_nodes(), 60);
  EXPECT_EQ(read_one("t.csv", "1,2,3\n0.5,1.5,2.5\n1.5,2.5,3.5\n2.5,3.5,4.5\n").graph.num_nodes(), 3);
  EXPECT_THAT(error_in("t.csv", "0.5,?,a\n0.4,1,a\n0.6,2,b\n"), HasSubstr("header: false"));
}

TEST(Layouts, LabelsThatMeetNoEdgeAreRefusedAndSomeOfTheNodesAreLabels) {
  const Scratch folder({{"edges.csv", ring_of(4, "source,target")}, {"known.csv", "id,label\nn0,a\nn1,b\n"}});
  EXPECT_THAT(error_of([&] { load_with(folder.path(), "labels: known.csv"); }), Mentions("in no edge", "\"n0\""));
  const Scratch lists({{"network.txt", ring_of(30, "", ' ')},
                       {"teams.txt", lines_of("", 15, [](int i) { return fmt::format("{} {}", i, i % 2); })}});
  EXPECT_EQ(nodes_and_edges(load_as_advised(lists.path())), std::pair(30L, 30L));
}

TEST(Layouts, Neo4jsExportHoldsNodesAndEdgesInOneTable) {
  EXPECT_THAT(contents(read_one(
                  "all.csv", "_id,_labels,age,_start,_end,_type,since\n0,:P,30,,,,\n1,:Q,31,,,,\n,,,0,1,KNOWS,1999\n")),
              UnorderedElementsAre("0 age=30 label=P", "1 age=31 label=Q", "0>1 since=1999 type=KNOWS"));
}

TEST(Layouts, TheKeysOfTablesStillServeOnceTheyAreConverted) {
  const Scratch folder(Files{{"t.csv", "key,x\na,1\nb,2\n"}});
  convert(load_with(folder / "t.csv", "nodes: {id: key}"), folder / "converted");
  const Dataset dataset = load_with(folder / "converted", "nodes: {id: key}");
  EXPECT_THAT(dataset.node_ids, ElementsAre("a", "b"));
  EXPECT_EQ(dataset.id_column, "key");
}

}  // namespace
}  // namespace graphfit::test
