#include "support/checks.h"
#include "support/files.h"
#include "support/graphs.h"

namespace graphfit::test {
namespace {

Files tu_files(const std::string& prefix = "") {
  return {{prefix + "T_A.txt", "1, 2\n2,1\n 5 , 3\n"},
          {prefix + "T_graph_indicator.txt", "1\n1\n2\n2\n2\n"},
          {prefix + "T_graph_labels.txt", "1\r\n-1\r\n\r\n"},
          {prefix + "T_node_labels.txt", "10\n2\n2\n10\n7"},
          {prefix + "T_edge_attributes.txt", "0.5\n1.5\n2.5\n"}};
}

std::string tu_error(const std::string& file, const std::string& text) {
  const Scratch folder(tu_files());
  folder.write(file, text);
  return error_of([&] { read_dataset(folder.path()); });
}

TEST(TuFormat, ReadsAFolderAPygFolderAndAZipAlike) {
  const Scratch plain(tu_files());
  const Scratch pyg(tu_files("T/raw/"));
  const Scratch zipped;
  for (const fs::path& path : {plain.path(), pyg.path(), zipped.write_zip("T.zip", tu_files("T//"))}) {
    const Dataset dataset = read_dataset(path);
    EXPECT_EQ(dataset.format, "tu");
    EXPECT_THAT(values_of(dataset.graph.graph_offsets()), ElementsAre(0, 2, 5));
    EXPECT_THAT(values_of(dataset.graph.incoming().indices), ElementsAre(1, 0, 4));
    EXPECT_THAT(values_of(dataset.graph.attribute(Level::edge, "edge_attributes")), ElementsAre(1.5, 0.5, 2.5));
    EXPECT_THAT(dataset.find(Level::graph, "label")->categories, ElementsAre("-1", "1"));
    EXPECT_THAT(dataset.find(Level::node, "node_label")->categories, ElementsAre("2", "7", "10"));
    EXPECT_THAT(to_vector<int32_t>(dataset.graph.attribute(Level::node, "node_label")), ElementsAre(2, 0, 0, 2, 1));
  }
}

TEST(TuFormat, NamesFileAndLineOfBadInput) {
  EXPECT_THAT(tu_error("T_A.txt", "1, 2\n1, 3\n"), Mentions("T_A.txt:2", "edge 1 > 3", "graph 0"));
  EXPECT_THAT(tu_error("T_A.txt", "0, 1\n"), Mentions("T_A.txt:1", "counts them from 1"));
  EXPECT_THAT(tu_error("T_A.txt", "1, x\n"), Mentions("T_A.txt:1", "\"x\" is not a number"));
  EXPECT_THAT(tu_error("T_node_labels.txt", "1\n2\n"), Mentions("T_node_labels.txt", "2 lines", "5 nodes"));
  EXPECT_THAT(tu_error("T_node_attributes.txt", "1, 2\n3\n"), Mentions("T_node_attributes.txt:2", "1 number"));
  EXPECT_THAT(tu_error("T_graph_indicator.txt", "1\n2\n1\n2\n2\n"), Mentions(":3", "graph by graph"));
  EXPECT_THAT(tu_error("T_graph_indicator.txt", "1\n1\n2\n2\n3\n"), Mentions(":5", "no graph 3"));
}

TEST(TuFormat, ReportsATruncatedZipAndAnUnknownFormat) {
  const Scratch folder;
  const fs::path cut = folder.write("cut.zip", read_file(folder.write_zip("T.zip", tu_files())).substr(0, 150));
  EXPECT_THAT(error_of([&] { read_dataset(cut); }), Mentions("cut.zip", "download it again"));
  EXPECT_THAT(error_of([&] { read_dataset(folder.write("notes.md", "hello")); }),
              Mentions("notes.md", "known formats"));
  EXPECT_THAT(error_of([&] { read_dataset(folder / "absent"); }), HasSubstr("no such file"));
}

}  // namespace
}  // namespace graphfit::test
