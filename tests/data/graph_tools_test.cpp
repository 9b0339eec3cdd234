// Files of Gephi and Pajek, and the corners of other formats in which NetworkX and Graphviz are the reference.

#include "data/contents.h"
#include "io/numpy.h"

namespace graphfit::test {
namespace {

TEST(Gexf, ReadsAttributesDefaultsAndBothKindsOfEdge) {
  EXPECT_THAT(contents(read_one("g.gexf", R"(<gexf xmlns:viz="v"><graph defaultedgetype="directed">
<attributes class="node"><attribute id="0" title="ok" type="boolean"><default>true</default></attribute></attributes>
<attributes class="edge"><attribute id="0" title="since" type="integer"/></attributes>
<nodes><node id="1" label="Ann"><attvalues><attvalue for="0" value="False"/></attvalues><viz:size value="3"/></node><node id="2" label="Bo"/></nodes>
<edges><edge source="1" target="2" weight="2"><attvalues><attvalue for="0" value="1999"/></attvalues></edge>
<edge source="2" target="2" type="undirected" weight="3"/></edges></graph></gexf>)")),
              UnorderedElementsAre("1 name=Ann ok=false", "2 name=Bo ok=true", "1>2 since=1999 weight=2",
                                   "2>2 since=nan weight=3"));
  EXPECT_THAT(error_in("g.gexf", "<gexf><graph>\n<node id='1'><attvalue for='9' value='x'/></node></graph></gexf>"),
              Mentions("g.gexf:2", "\"9\""));
}

TEST(Pajek, ReadsEachKindOfSection) {
  EXPECT_THAT(
      contents(read_one(
          "g.paj",
          "*Network n\n*Vertices 3\n1 \"a b\" 0.1 0.2 box\n2 c\n3 d\n% note\n*Arcs\n1 2 2.5 c Blue\n*Edgeslist\n3 1\n"
          "*Partition club.clu\n*Vertices 3\n1\n1\n2\n")),
      UnorderedElementsAre("a b club=1", "c club=1", "d club=2", "a b>c weight=2.5", "d>a b weight=1",
                           "a b>d weight=1"));
  EXPECT_THAT(contents(read_one("g.net", "*vertices 3 1\n*matrix\n0 1\n")),
              UnorderedElementsAre("1 bipartite=source", "2 bipartite=target", "3 bipartite=target", "1>3", "3>1"));
  EXPECT_THAT(
      contents(read_one("g.net", "*vertices 1\n1 a 0.0 0.0 ellipse age 30 ic Red\n*arcs\n1 1 1.0 since 1999\n")),
      UnorderedElementsAre("a age=30", "a>a since=1999"));
  EXPECT_THAT(error_in("g.net", "*Vertices 2\n*Edges\n1 3\n"), Mentions("g.net:3", "from 1 to 2"));
}

TEST(Multigraphs, AnUndirectedEdgeListedBothWaysIsTwoEdges) {
  EXPECT_THAT(contents(read_one("g.dot", "graph { a -- b [weight=1, key=0]; b -- a [weight=5, key=1] }")),
              UnorderedElementsAre("a", "b", "a>b weight=1", "b>a weight=1", "a>b weight=5", "b>a weight=5"));
  EXPECT_EQ(
      read_one("g.graphml",
               R"(<graphml><graph edgedefault="undirected"><node id="a"/><node id="b"/><edge source="a" target="b"/>
<edge source="b" target="a"/><edge source="a" target="a"/></graph></graphml>)")
          .graph.num_edges(),
      5);
}

TEST(Dot, ANodeBelongsToItsFirstOrInnermostCluster) {
  EXPECT_THAT(
      contents(read_one(
          "g.dot",
          "digraph { subgraph cluster_a { a; b; subgraph cluster_in { b } b } subgraph cluster_c { c -> a } }")),
      UnorderedElementsAre("a cluster=cluster_a", "b cluster=cluster_in", "c cluster=cluster_c", "c>a"));
}

TEST(Graphml, TruthsHaveTwoValuesAndLevelsMayShareAKey) {
  const Dataset dataset =
      read_one("g.graphml", R"(<graphml><key id="w" for="edge" attr.name="weight" attr.type="double"/>
<key id="w" for="node" attr.name="weight" attr.type="boolean"/><graph edgedefault="directed"><node id="a"><data key="w">1</data></node>
<node id="b"><data key="w"> True </data></node><node id="c"><data key="w">0</data></node><edge source="a" target="b"><data key="w">2.5</data></edge></graph></graphml>)");
  EXPECT_THAT(contents(dataset),
              UnorderedElementsAre("a weight=true", "b weight=true", "c weight=false", "a>b weight=2.5"));
  EXPECT_EQ(dataset.find(Level::edge, "weight")->type, ColumnType::numeric);
}

TEST(Gml, NamedEntitiesAreLettersAndAQuotedLargeIntegerIsANumber) {
  const Dataset dataset =
      read_one("g.gml", R"(graph [ node [ id 0 city "K&ouml;ln" pop "3000000000" phone "4915112345678" ]
node [ id 1 city "K&#246;ln" pop 1000 phone "4915112345679" ] ])");
  EXPECT_THAT(dataset.find(Level::node, "city")->categories, ElementsAre("Köln"));
  EXPECT_THAT(values_of(dataset.graph.attribute(Level::node, "pop")), ElementsAre(3e9, 1000));
  EXPECT_EQ(dataset.find(Level::node, "phone")->type, ColumnType::categorical);
}

TEST(OgbFeatures, WholeNumbersWithADecimalPointAreMeasurements) {
  const auto first_type = [](const std::string& features, const ColumnTypes& types = {}) {
    const Scratch folder({{"raw/num-node-list.csv", "2\n"},
                          {"raw/num-edge-list.csv", "1\n"},
                          {"raw/edge.csv", "0,1\n"},
                          {"raw/node-feat.csv", features}});
    return read_dataset(folder.path(), {types}).columns.at(0).type;
  };
  EXPECT_EQ(first_type("12.0\n13.0\n"), ColumnType::numeric);
  EXPECT_EQ(first_type("12\n13\n"), ColumnType::categorical);
  EXPECT_EQ(first_type("12.0\n13.0\n", {{"node_feat_0", ColumnType::categorical}}),
            ColumnType::categorical);  // as an older run asks
}

TEST(Arrays, ALabelOfMinusOneIsABlankWithAWarning) {
  const Scratch folder;
  for (const auto& [name, values] : {std::pair("x.npy", at::zeros({3, 1})), {"y.npy", at::arange(-1, 2)}}) {
    NpyWriter writer(folder / name, values.scalar_type(), values.sizes().slice(1));
    writer.append(values);
    writer.finish();
  }
  const Warnings warnings;
  EXPECT_THAT(read_dataset(folder.write_zip("g.npz", {{"x.npy", read_file(folder / "x.npy")},
                                                      {"y.npy", read_file(folder / "y.npy")}}))
                  .find(Level::node, "label")
                  ->categories,
              ElementsAre("0", "1"));
  EXPECT_THAT(warnings.text(), HasSubstr("label -1"));
}

}  // namespace
}  // namespace graphfit::test
