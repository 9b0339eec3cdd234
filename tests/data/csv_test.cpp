#include "io/csv.h"
#include "support/checks.h"
#include "support/files.h"

namespace graphfit::test {
namespace {

Dataset read_tables(const Files& files, const ColumnTypes& types = {}) {
  return read_dataset(Scratch(files).path(), {types});
}

std::string tables_error(const Files& files) {
  return error_of([&] { read_tables(files); });
}

TEST(CsvFormat, IdsAreTextAndColumnsAreTyped) {
  const Dataset dataset = read_tables({{"nodes.csv", "id,mass,element,label\n7,1.5,C,a\n007,NA,\"O, or \"\"N\"\"\",\n"},
                                       {"edges.csv", "source,target,weight\n007,7,2\n"}});
  EXPECT_FALSE(dataset.is_collection);
  EXPECT_THAT(dataset.node_ids, ElementsAre("7", "007"));
  EXPECT_THAT(values_of(dataset.graph.incoming().indices), ElementsAre(1));
  EXPECT_THAT(values_of(dataset.graph.attribute(Level::node, "mass")), ElementsAre(1.5, ::testing::IsNan()));
  EXPECT_THAT(dataset.find(Level::node, "element")->categories, ElementsAre("C", "O, or \"N\""));
  EXPECT_THAT(values_of(dataset.graph.attribute(Level::node, "label")), ElementsAre(0, -1));
}

TEST(CsvFormat, JoinsACollectionInAnyRowOrder) {
  const Dataset dataset = read_tables({{"graphs.csv", "graph,label\nb,x\nempty,x\na,y\n"},
                                       {"nodes.csv", "graph,id,size\na,1,10\nb,1,20\na,2,30\n"},
                                       {"edges.csv", "source,graph,target\n1,a,2\n"}});
  EXPECT_THAT(dataset.graph_ids, ElementsAre("b", "empty", "a"));
  EXPECT_THAT(values_of(dataset.graph.graph_offsets()), ElementsAre(0, 1, 1, 3));
  EXPECT_THAT(values_of(dataset.graph.attribute(Level::node, "size")), ElementsAre(20, 10, 30));
  EXPECT_THAT(values_of(dataset.graph.edge_targets()), ElementsAre(2));
}

TEST(CsvFormat, ReadsATableHoweverItWasSaved) {
  using namespace std::string_literals;
  const std::string clean = "id,x,name\na,1.5,\xC3\xA9\n";
  std::string utf16 = "\xFF\xFE";
  for (const char letter : "id\tx\tname\r\na\t1.5\t\xE9\r\n"s) utf16 += {letter, '\0'};
  const Scratch folder;
  for (const fs::path& path :
       {folder.write("clean.csv", clean), folder.write_gzip("packed.csv.gz", clean), folder.write("utf16.tsv", utf16),
        folder.write("windows.csv", "\xEF\xBB\xBFID,X,Name\r\n\r\na, 1.5 ,\xC3\xA9\r\n,,\r\n"),
        folder.write("european.csv", "sep=;\nid;x;name;\na;1,5;\xE9;"),
        folder.write("pandas.csv", ",id,x,name\r0,a,1.5,\xC3\xA9\r")}) {
    SCOPED_TRACE(path);
    const Dataset dataset = read_dataset(path);
    ASSERT_EQ(dataset.columns.size(), 2U);
    EXPECT_THAT(dataset.node_ids, ElementsAre("a"));
    EXPECT_THAT(values_of(dataset.values(*dataset.find(Level::node, "x"))), ElementsAre(1.5));
    EXPECT_THAT(dataset.find(Level::node, "name")->categories, ElementsAre("\xC3\xA9"));
  }
}

TEST(CsvFormat, RandomQuotedCellsSurviveARoundTrip) {
  RandomStream random{RandomKey(0)};
  std::vector<std::string> cells;
  std::string text = "a,b,c\n";
  for (int i = 0; i < 30'000; ++i) {  // several buffers' worth
    std::string& cell = cells.emplace_back("x");
    for (int64_t length = random.below(8); length > 0; --length)
      cell.insert(random.below(2), 1, "ab ,;\"\n"[random.below(7)]);
    text += '"';
    for (const char letter : cell) text += letter == '"' ? "\"\"" : std::string(1, letter);
    text += i % 3 < 2 ? "\"," : "\"\r\n";
  }
  const Table table = read_csv(open_file(Scratch().write("cells.csv", text)));
  ASSERT_EQ(table.rows(), 10'000);
  for (int i = 0; i < 30'000; ++i) ASSERT_EQ(table.cell(i / 3, i % 3), cells[i]) << i;
}

TEST(CsvFormat, NamesFileAndLineOfBadInput) {
  EXPECT_THAT(tables_error({{"nodes.csv", "id,x\na,1\nb\n"}}), Mentions("nodes.csv:3", "1 cell"));
  EXPECT_THAT(tables_error({{"nodes.csv", "id\na\nb\na\n"}}), Mentions("nodes.csv:4", "already on", "nodes.csv:2"));
  EXPECT_THAT(tables_error({{"nodes.csv", "id,x\na,\"open\nb,2\n"}}), Mentions("nodes.csv:2", "never closes"));
  EXPECT_THAT(tables_error({{"nodes.csv", "id,x,x\n"}}), HasSubstr("two columns named \"x\""));
  EXPECT_THAT(tables_error({{"nodes.csv", ""}}), HasSubstr("is empty"));
  EXPECT_THAT(tables_error({{"nodes.csv", "id\na\n"}, {"edges.csv", "one,other\na,a\n"}}),
              Mentions("edges.csv:1", "\"source\""));
  EXPECT_THAT(tables_error({{"nodes.csv", "graph,id\n0,0\n0,1\n1,0\n1,1\n1,2\n"},
                            {"edges.csv", "graph,source,target\n0,0,2\n"}}),
              Mentions("edges.csv:2", "edge 0 > 2", "graph 0"));
}

TEST(CsvFormat, DoesNotMisreadGapsThousandsOrDamagedFiles) {
  EXPECT_THAT(read_tables({{"nodes.csv", "label\nNa\nNA\ncat\n"}}).columns[0].categories, ElementsAre("Na", "cat"));
  EXPECT_THAT(tables_error({{"nodes.csv", "id\tx\na\t987\nb\t1,234\n"}}),
              Mentions("nodes.csv:3", "decimals or thousands"));
  const Scratch folder;
  const std::string first = read_file(folder.write_gzip("first", "x\n1\n"));
  EXPECT_EQ(
      read_dataset(folder.write("two.csv.gz", first + read_file(folder.write_gzip("second", "2\n")))).graph.num_nodes(),
      2);
  std::string damaged = first;
  damaged[damaged.size() - 6] ^= 1;  // in the checksum
  for (const std::string& bytes : {damaged, first.substr(0, first.size() - 3)}) {
    EXPECT_THAT(error_of([&] { read_dataset(folder.write("bad.csv.gz", bytes)); }), HasSubstr("cannot be unpacked"));
  }
}

TEST(CsvFormat, AsksAboutAColumnThatIsMostlyNumbers) {
  const Files typo{{"nodes.csv", "x\n1\n2\n3\n4\n5O\n"}};
  EXPECT_THAT(tables_error(typo), Mentions("nodes.csv:6", "\"5O\"", "data.types.x"));
  EXPECT_EQ(read_tables(typo, {{"x", ColumnType::categorical}}).columns[0].categories.size(), 5U);
  EXPECT_THAT(tables_error({{"nodes.csv", "x\n\"1,5\"\n\"2,5\"\n"}}), HasSubstr("like 1234.5"));
}

}  // namespace
}  // namespace graphfit::test
