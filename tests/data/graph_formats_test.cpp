#include <nlohmann/json.hpp>

#include "app/inspect.h"
#include "data/contents.h"
#include "io/csv.h"

namespace graphfit::test {
namespace {

TEST(Graphml, ReadsDefaultsGroupsMixedEdgesAndTheLabelsOfYed) {
  EXPECT_THAT(contents(read_one("g.graphml", R"(
<?xml version="1.0" encoding="ISO-8859-1"?>
<graphml xmlns:y="http://www.yworks.com/xml/graphml">
<key id="c" for="node" attr.name="zip" attr.type="string"><default>007</default></key>
<key id="g" for="node" yfiles.type="nodegraphics"/><key id="w" for="edge" attr.name="weight" attr.type="double"/>
<graph edgedefault="directed">
<edge source="a" target="b"><data key="w">2</data></edge>
<node id="a"><data key="c"><![CDATA[1<2]]></data><data key="g"><y:Shape><y:NodeLabel>R&amp;D<y:Model/></y:NodeLabel></y:Shape></data>
  <graph edgedefault="undirected"><node id="b"/><node id="c"/><edge source="b" target="c"><data key="w">3</data></edge></graph></node>
</graph></graphml>)")),
              UnorderedElementsAre("a label=R&D zip=1<2", "b label= zip=007", "c label= zip=007", "a>b weight=2",
                                   "b>c weight=3", "c>b weight=3"));
}

TEST(Graphml, SeveralGraphsAreACollection) {
  const Dataset dataset = read_one("g.xml", R"(<graphml><key id="y" for="graph" attr.name="label"/>
<graph id="one"><data key="y">ring</data><node id="a"/></graph><graph id="two"><node id="a"/><node id="b"/></graph></graphml>)");
  EXPECT_THAT(dataset.graph_ids, ElementsAre("one", "two"));
  EXPECT_THAT(values_of(dataset.graph.attribute(Level::graph, "label")), ElementsAre(0, -1));
}

TEST(Dot, ReadsChainsScopesPortsAndEveryWayToQuote) {
  EXPECT_THAT(
      contents(read_one("g.gv", R"(# 1 "made.dot"
strict DiGraph "a b" { rankdir=LR /* } */ edge [weight=1e-05]
  subgraph cluster_x { node [kind=<<b>in</b>>]; é:p:n -> "b\"" + "c" [weight=2] }  // the rest
  é -> {-1.5, d} -> e; é -> d [weight=3]; e [pos="1,2" kind=out]
})")),
      UnorderedElementsAre("é cluster=cluster_x kind=<b>in</b>", "b\"c cluster=cluster_x kind=<b>in</b>",
                           "-1.5 cluster= kind=", "d cluster= kind=", "e cluster= kind=out", "é>b\"c weight=2",
                           HasSubstr("é>-1.5 weight=9.99"), "é>d weight=3", HasSubstr("-1.5>e"), HasSubstr("d>e")));
}

TEST(MatrixMarket, MirrorsOneTriangleAndTakesARectangleAsBipartite) {
  EXPECT_THAT(
      contents(read_one("m.mtx", "%%MatrixMarket matrix array real skew-symmetric\n3 3\n1\n0\n2.5D0\n")),
      UnorderedElementsAre("1", "2", "3", "2>1 weight=1", "1>2 weight=-1", "3>2 weight=2.5", "2>3 weight=-2.5"));
  EXPECT_THAT(contents(read_one("m.mtx", "%%MatrixMarket matrix coordinate pattern general\n% c\n1 2 1\n1 2\n")),
              UnorderedElementsAre("row1", "column1", "column2", "row1>column2"));
}

TEST(EdgeList, TakesItsDirectionAndNamesFromComments) {
  EXPECT_THAT(contents(read_one("e.txt", "# Undirected graph\r\n# FromNodeId\tToNodeId\tSign\r\n10\t007\t-1\r\n")),
              UnorderedElementsAre("10", "007", "10>007 Sign=-1", "007>10 Sign=-1"));
  EXPECT_THAT(contents(read_one("e.edgelist", "a b {}\nb c {}\n")), UnorderedElementsAre("a", "b", "c", "a>b", "b>c"));
}

TEST(EdgeList, TellsAHeaderADecimalCommaAndTwoSidesApart) {
  EXPECT_THAT(contents(read_one("e.txt", "protein1 protein2\na b\nb a\n")),
              UnorderedElementsAre("a", "b", "a>b", "b>a"));
  EXPECT_EQ(read_one("e.txt", "n1 n2\nn3 n4\nn4 n3\n").graph.num_edges(), 3);
  EXPECT_THAT(contents(read_one("e.txt", "a b 0,5\n")), Contains("a>b weight=0.5"));
  EXPECT_THAT(contents(read_one("e.txt", "% bip unweighted\n1 1\n")), Contains("row1>column1"));
  EXPECT_THAT(contents(read_one("e.txt", "to,from\n\"Lee, A\",b\n")), Contains("b>Lee, A"));
}

TEST(SavedTables, TakeTheRowNamesOfRAndPandasAsIds) {
  for (const char* nodes : {",x\na,1\n", "\"x\"\n\"a\",1\n"}) {
    const Scratch folder(Files{{"nodes.csv", nodes}, {"edges.csv", "from,to\na,a\n"}});
    EXPECT_THAT(contents(read_dataset(folder.path())), UnorderedElementsAre("a x=1", "a>a"));
  }
  EXPECT_THAT(contents(read_one("t.csv", "Survey,March\nid,label\na,b\n")), ElementsAre("a label=b"));
  EXPECT_THAT(contents(read_one("a.csv", ",V1,V2\n1,0,1\n2,0,0\n")), UnorderedElementsAre("1", "2", "1>2"));
}

TEST(Gephi, ItsPairOfTablesSaysWhichEdgesAreUndirected) {
  const Scratch folder(
      Files{{"work [Nodes].csv", "Id,Label\n1,x\n2,y\n3,x\n"},
            {"work [Edges].csv", "Source,Target,Type,Id,Weight\n1,2,Undirected,0,4\n2,3,Directed,1,5\n"}});
  EXPECT_THAT(
      contents(read_dataset(folder.path())),
      UnorderedElementsAre("1 Label=x", "2 Label=y", "3 Label=x", "1>2 Weight=4", "2>1 Weight=4", "2>3 Weight=5"));
}

TEST(AdjacencyTable, HasNamesOnBothSidesOrNone) {
  EXPECT_THAT(contents(read_one("a.csv", ",b,a\na,1,0\nb,0,0\n")), UnorderedElementsAre("a", "b", "a>b"));
  EXPECT_THAT(contents(read_one("a.csv", "0;0,5\n0;0\n")), UnorderedElementsAre("0", "1", "0>1 weight=0.5"));
  EXPECT_EQ(read_one("a.csv", "x,y\n0,1\n").format, "csv");
  EXPECT_THAT(error_in("a.txt", "0 1\n1 0\n"), Mentions("edge_list or adjacency"));
}

TEST(GraphFormats, NameTheFileAndLineOfAFault) {
  EXPECT_THAT(
      error_in("g.graphml", "<graphml><graph>\n<node id='a'/>\n<edge source='a' target='b'/></graph></graphml>"),
      Mentions("g.graphml:3", "\"b\"", "data.repair.unknown_nodes"));
  EXPECT_THAT(error_in("g.graphml", "<graphml>\n<graph></graphml>"), Mentions("g.graphml:2", "mismatched tag"));
  EXPECT_THAT(error_in("g.dot", "graph {\na -- ;\n}"), Mentions("g.dot:2", "needs a name"));
  EXPECT_THAT(error_in("g.gml", "graph [\nnode [id 1]\nnode [id 1]\n]"), Mentions("g.gml:3", "already on", "g.gml:2"));
  EXPECT_THAT(error_in("g.json", R"({"nodes": [{"id": 1}], "links": [{"source": 1, "target": 2}]})"),
              Mentions("g.json: edges[0]"));
  EXPECT_THAT(error_in("e.txt", "1 2\n2 3\n4\n"), Mentions("e.txt:3", "1 value"));
  EXPECT_THAT(error_in("m.mtx", "%%MatrixMarket matrix coordinate real general\n2 2 1\n3 1 1\n"),
              Mentions("m.mtx:3", "1 to 2"));
}

TEST(Limits, RefuseDepthDeclaredSizesAndExpansionBeforeTheyCostMemory) {
  const auto repeated = [](const std::string& piece) {
    return fmt::to_string(fmt::join(std::vector(100'000, piece), ""));
  };
  for (const auto& [name, text] : Files{{"g.dot", "graph " + repeated("{")},
                                        {"g.gml", repeated("a [ ")},
                                        {"g.graphml", "<graphml>" + repeated("<a>")},
                                        {"g.json", "{\"nodes\": " + repeated("[")}})
    EXPECT_THAT(error_in(name, text), Mentions(name + ":1", "nested more than 200"));
  const std::string banner = "%%MatrixMarket matrix coordinate pattern general\n";
  EXPECT_THAT(error_in("m.mtx", banner + "9 9 99999999999\n1 1\n"), HasSubstr("declares 99999999999 entries"));
  EXPECT_THAT(error_in("m.mtx", banner + "99999999999 99999999999 1\n1 1\n"), HasSubstr("declares 99999999999 nodes"));
  EXPECT_THAT(error_in("t.csv", "text\n\"" + std::string((64 << 20) + 1, 'a')), Mentions("t.csv:2", "over 64 MiB"));

  const Scratch folder;
  const std::string member = read_file(folder.write_gzip("one", std::string(16 << 20, ' ')));
  const auto bomb =
      decompressed(open_file(folder.write("bomb.gz", fmt::to_string(fmt::join(std::vector(64, member), "")))));
  std::vector<char> buffer(1 << 20);
  EXPECT_THAT(error_of([&] {
                while (bomb->read(buffer) > 0) {
                }
              }),
              Mentions("bomb.gz", "unpack it first"));
}

TEST(Archives, AMemberThatPointsOutsideIsOnlyRead) {
  const Scratch folder;
  fs::create_directory(folder / "inner");
  EXPECT_EQ(read_dataset(folder.write_zip("inner/data.zip", {{"../nodes.csv", "id\na\n"}})).graph.num_nodes(), 1);
  EXPECT_EQ(std::distance(fs::recursive_directory_iterator(folder.path()), {}), 2);
}

/// A directed graph with awkward names, in each format.
class RandomFiles {
 public:
  explicit RandomFiles(uint64_t seed) : random_(RandomKey(seed)) {
    for (int64_t node = 0, count = 3 + random_.below(8); node < count; ++node) {
      add_node(node, ids_.emplace_back(word() + std::to_string(node)), word());
    }
    for (int64_t edges = 1 + random_.below(20); edges > 0; --edges)
      add_edge(random_.below(std::ssize(ids_)), random_.below(std::ssize(ids_)),
               static_cast<double>(random_.below(99)) / 8);
  }

  Files files() const {
    return {{"csv/nodes.csv", nodes_csv_}, {"csv/edges.csv", edges_csv_}, {"g.graphml", xml_ + "</graph></graphml>"},
            {"g.dot", dot_ + "}"},         {"g.gml", gml_ + "]"},         {"g.json", json_.dump()}};
  }
  const std::multiset<std::string>& expected() const { return expected_; }

 private:
  std::string word() {
    const std::vector<std::string> pieces{" ", ",", "\"", "<", "&", "]", "#", "->", "é", "字", "'", ";", "{"};
    std::string text = "w";
    for (int64_t length = random_.below(4); length > 0; --length) text += pieces[random_.below(std::ssize(pieces))];
    return text + "z";
  }

  static std::string with_entities(const std::string& text) {
    std::string safe;
    for (const char letter : text)
      safe += letter == '"' || letter == '<' || letter == '&' ? fmt::format("&#{};", +letter) : std::string(1, letter);
    return safe;
  }

  void add_node(int64_t number, const std::string& id, const std::string& kind) {
    expected_.insert(id + " kind=" + kind);
    nodes_csv_ += csv_cell(id) + "," + csv_cell(kind) + "\n";
    xml_ += fmt::format(R"(<node id="{}"><data key="kind">{}</data></node>)", with_entities(id), with_entities(kind));
    dot_ += fmt::format("{} [kind={}]\n", nlohmann::json(id).dump(), nlohmann::json(kind).dump());
    gml_ += fmt::format(R"(node [id {} label "{}" kind "{}"] )", number, with_entities(id), with_entities(kind));
    json_["nodes"].push_back({{"id", id}, {"kind", kind}});
  }

  void add_edge(int64_t from, int64_t to, double weight) {
    const std::string& source = ids_[from];
    const std::string& target = ids_[to];
    expected_.insert(fmt::format("{}>{} weight={}", source, target, weight));
    edges_csv_ += fmt::format("{},{},{}\n", csv_cell(source), csv_cell(target), weight);
    xml_ += fmt::format(R"(<edge source="{}" target="{}"><data key="weight">{}</data></edge>)", with_entities(source),
                        with_entities(target), weight);
    dot_ += fmt::format("{} -> {} [weight={}]\n", nlohmann::json(source).dump(), nlohmann::json(target).dump(), weight);
    gml_ += fmt::format("edge [source {} target {} weight {}] ", from, to, weight);
    json_["links"].push_back({{"source", source}, {"target", target}, {"weight", weight}});
  }

  RandomStream random_;
  std::vector<std::string> ids_;
  std::multiset<std::string> expected_;
  std::string nodes_csv_ = "id,kind\n";
  std::string edges_csv_ = "source,target,weight\n";
  std::string xml_ = R"(<graphml><graph edgedefault="directed">)";
  std::string dot_ = "digraph {";
  std::string gml_ = "graph [ directed 1 ";
  nlohmann::json json_ = {{"directed", true}};
};

TEST(GraphFormats, RandomGraphsSurviveARoundTrip) {
  for (uint64_t seed = 0; seed < 40; ++seed) {
    const RandomFiles random(seed);
    const Scratch folder(random.files());
    for (const char* name : {"csv", "g.graphml", "g.dot", "g.gml", "g.json"})
      ASSERT_EQ(contents(read_dataset(folder / name)), random.expected()) << name << " of seed " << seed;
  }
}

TEST(GraphFormats, RandomMatricesSurviveARoundTrip) {
  for (int64_t nodes = 4; nodes < 30; ++nodes) {
    at::manual_seed(nodes);
    const Tensor matrix = at::randint(5, {nodes, nodes}).to(at::kDouble).fill_diagonal_(0.5);
    Files files{{"m.mtx", fmt::format("%%MatrixMarket matrix coordinate real general\n{0} {0} {1}\n", nodes,
                                      matrix.count_nonzero().item<int64_t>())}};
    for (int64_t i = 0; i < nodes; ++i) {
      const std::vector<double> row = values_of(matrix[i]);
      files["m.csv"] += fmt::format("{}\n", fmt::join(row, ","));
      for (int64_t j = 0; j < nodes; ++j) {
        if (row[j] == 0) continue;
        const std::string entry = fmt::format("{} {} {}\n", i + 1, j + 1, row[j]);
        files["m.mtx"] += entry;
        files["m.edges"] += entry;
      }
    }
    const Scratch folder(files);
    EXPECT_EQ(contents(read_dataset(folder / "m.edges")), contents(read_dataset(folder / "m.mtx")));
    for (const char* name : {"m.mtx", "m.csv"}) {
      const Graph graph = read_dataset(folder / name).graph;
      const Tensor weights = graph.attribute(Level::edge, "weight").flatten().to(at::kDouble);
      EXPECT_TRUE(
          at::zeros_like(matrix).index_put_({graph.incoming().indices, graph.edge_targets()}, weights).equal(matrix))
          << name;
    }
  }
}

TEST(GraphFormats, ReadWhatNetworkxScipyAndPygWrite) {
  SKIP_WITHOUT_PYTHON();
  const Scratch folder;
  const Outcome written = run_program(
      "python", {source_path("tests/references/graph_writers.py"), source_path("docs/files.md")}, folder.path());
  ASSERT_EQ(written.status, 0) << written.err;
  const auto expected = contents(read_dataset(folder / "club"));
  for (const char* name : {"club.graphml", "club.gml", "club.json", "club.graphml.gz"})
    EXPECT_EQ(contents(read_dataset(folder / name)), expected) << name;
  for (const char* name : {"club.mtx", "club-csr.npz", "club-coo.npz", "club.npy", "club.txt", "club.edgelist"}) {
    const Graph graph = make_undirected(read_dataset(folder / name).graph);
    EXPECT_EQ(graph.num_edges(), 156) << name;
    EXPECT_EQ(graph.attribute(Level::edge, "weight").sum().item<double>(), 462) << name;
  }
  for (const char* name : {"vectors.json", "vectors.gml"})
    EXPECT_THAT(contents(read_dataset(folder / name)), Contains("3 x=3,0.5")) << name;

  const Json lone = inspect(read_dataset(folder / "lone.npz"), "label");
  EXPECT_EQ(std::tuple(lone["nodes"], lone["edges"], lone["classes"], lone["split"]["train"]),
            std::tuple(34, 156, 4, 4));
  const Dataset many = read_dataset(folder / "many.npz");
  EXPECT_THAT(values_of(many.graph.graph_offsets()), ElementsAre(0, 2, 5, 9));
  EXPECT_THAT(values_of(many.graph.attribute(Level::graph, "label")), ElementsAre(0, 1, 0));
  EXPECT_EQ(many.graph.attribute(Level::edge, "edge_attr").size(1), 2);
}

TEST(GraphFormats, PublicFilesHaveTheirPublishedCounts) {
  SKIP_WITHOUT_DATA("files");
  for (const auto& [name, nodes, edges] :
       std::vector<std::tuple<std::string, int64_t, int64_t>>{{"graphml/got-network.graphml", 107, 704},
                                                              {"graphml/lesmis.graphml", 77, 508},
                                                              {"graphml/UC01.graphml", 8, 12},
                                                              {"gephi", 107, 352},
                                                              {"gml/football.gml", 115, 1226},
                                                              {"dot/clust4.dot", 10, 13},
                                                              {"dot/unix.dot", 41, 49},
                                                              {"dot/Latin1.dot", 1, 0},
                                                              {"mtx/karate.mtx", 34, 156},
                                                              {"mtx/west0067.mtx", 67, 294},
                                                              {"snap/ca-GrQc.txt", 5242, 28980},
                                                              {"../temporal/los_adj.csv", 207, 2833}}) {
    const Graph graph = read_dataset(public_data("files") / name).graph;
    EXPECT_EQ(std::pair(graph.num_nodes(), graph.num_edges()), std::pair(nodes, edges)) << name;
  }
}

TEST(Repairs, DropFillOrAddWhatWouldBeRefused) {
  const Scratch folder(Files{{"nodes.csv", "id,x\na,1\nb\na,3\n"}, {"edges.csv", "source,target\na,b\nc,a\n"}});
  const Warnings warnings;
  Repairs repair{Repairs::UnknownNodes::add, Repairs::RaggedRows::fill, Repairs::DuplicateIds::drop};
  EXPECT_THAT(contents(read_dataset(folder.path(), {.repair = repair})),
              UnorderedElementsAre("a x=1", "b x=nan", "c x=nan", "a>b", "c>a"));
  EXPECT_THAT(warnings.text(),
              Mentions("nodes.csv:3: filling 1 row", "nodes.csv:4: dropping 1 row", "edges.csv:3: adding 1 node"));
  repair = {Repairs::UnknownNodes::drop, Repairs::RaggedRows::drop, Repairs::DuplicateIds::drop};
  EXPECT_THAT(contents(read_dataset(folder.path(), {.repair = repair})), UnorderedElementsAre("a x=1"));
}

TEST(Repairs, ABlankNumberIsNamedByItsLine) {
  const Dataset dataset = read_one("t.csv", "x,label\n2,a\nNaN,b\n4,a\n");
  const auto filled = [&](Repairs::BlankNumbers remedy) {
    const DataOptions options{.repair = {.blank_numbers = remedy}, .split = SplitOptions{1, 0, 0}};
    return values_of(prepare(dataset, options, Task::node_classification).graph.attribute(Level::node, "x"))[1];
  };
  EXPECT_EQ(filled(Repairs::BlankNumbers::mean), 3);
  EXPECT_EQ(filled(Repairs::BlankNumbers::zero), 0);
  EXPECT_THAT(error_of([&] { filled(Repairs::BlankNumbers::error); }), Mentions("t.csv:3", "\"x\""));
}

TEST(SavedTables, TitlesTotalsAndCopiesOfTheHeaderAreNoData) {
  for (const char* text :
       {"Sales, as of May\n\nid,x,kind\na,1,é\nb,2,é\n", "Report;;\n;;\nid;x;kind\na;1;é\nb;2;e\u0301\n",
        "# made by R\n# on Monday\nid,x,kind\na,1,é\nb,2,\"é\u00a0\"\n", "# id,x,kind\na,1,é\nb,2,é\nTotal,3,\n",
        "id|x|kind\na|1|é\nid|x|kind\nb|2|é\n"})
    EXPECT_THAT(contents(read_one("t.csv", text)), UnorderedElementsAre("a kind=é x=1", "b kind=é x=2")) << text;
  EXPECT_EQ(read_one("t.csv", "id,x\nShell,1\nBP,2\nTotal,7\n").graph.num_nodes(), 3);
  EXPECT_THAT(error_in("t.csv", "x,y\n1,5,2,5\n3,5,4,5\n"), Mentions("t.csv:2", "4 cells"));
}

TEST(SavedTables, ListsAreSeriesOrOnRequestVectors) {
  const std::string text = "v\n\"[1, 2]\"\n\"[3, 4]\"\n";
  EXPECT_EQ(read_one("t.csv", text).columns[0].type, ColumnType::series);
  const ReadOptions as_numbers{{{"v", ColumnType::numeric}}};
  EXPECT_THAT(contents(read_one("t.csv", text, as_numbers)), UnorderedElementsAre("0 v=1,2", "1 v=3,4"));
  EXPECT_THAT(error_of([&] { read_one("t.csv", text + "[5]\n", as_numbers); }), Mentions("t.csv:4", "needs 2 numbers"));
}

}  // namespace
}  // namespace graphfit::test
