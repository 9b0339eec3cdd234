#include <fcntl.h>
#include <sys/resource.h>

#include <csignal>

#include "graph/block.h"
#include "graph/storage.h"
#include "io/mapped_file.h"
#include "io/numpy.h"
#include "large/large.h"
#include "memory/device_memory.h"
#include "sampling/edge_draw.h"
#include "sequences/sequences.h"

namespace graphfit::test {
namespace {

void save_npy(const fs::path& path, const Tensor& values) {
  fs::create_directories(path.parent_path());
  NpyWriter writer(path, values.scalar_type(), values.sizes().slice(1));
  writer.append(values);
  writer.finish();
}

void expect_same_edges(const Graph& actual, const Graph& expected) {
  EXPECT_TRUE(actual.incoming().offsets.equal(expected.incoming().offsets));
  EXPECT_TRUE(actual.incoming().indices.equal(expected.incoming().indices));
  EXPECT_TRUE(actual.outgoing().indices.equal(expected.outgoing().indices));
}

TEST(Convert, AnEdgeListInAnyFormGivesTheGraphThatMemoryWould) {
  at::manual_seed(0);
  const Tensor ends = at::randint(900, {150000, 2}, at::kLong);
  const Tensor weight = (ends.select(1, 0) + 2 * ends.select(1, 1)) / 4;
  const Graph expected = Graph::from_edges(ends.select(1, 0), ends.select(1, 1), 1000, {.edge = {{"weight", weight}}});
  std::string text = "\xEF\xBB\xBF# a comment\r\nWeight;Target;Source\r\n";
  const auto listed = to_vector<int64_t>(ends);
  for (size_t i = 0; i < listed.size(); i += 2)
    text += fmt::format("{},{:02};{};\"{}\"\r\n", (listed[i] + 2 * listed[i + 1]) / 4,
                        (listed[i] + 2 * listed[i + 1]) % 4 * 25, listed[i + 1], listed[i]);
  for (int form = 0; form < 3; ++form) {
    const Scratch folder;
    save_npy(folder / "in/features.npy", at::randn({1000, 3}, at::kDouble));
    if (form < 2) {
      save_npy(folder / "in/edges.npy", form == 0 ? ends : ends.t().to(at::kInt));
      save_npy(folder / "in/weight.npy", weight);
    } else {
      folder.write_gzip("in/edges.csv.gz", text);
    }
    for (const bool undirected : {false, true}) {
      const fs::path out = folder / (undirected ? "both" : "one");
      convert(folder / "in", out, {.undirected = undirected});
      const Graph actual = read_dataset(out).graph;
      const Graph wanted = undirected ? make_undirected(expected) : expected;
      expect_same_edges(actual, wanted);
      EXPECT_TRUE(actual.attribute(Level::edge, "weight").flatten().equal(wanted.attribute(Level::edge, "weight")));
    }
  }
}

TEST(Convert, NodeArraysBecomeColumnsThatStayOutsideTheBudget) {
  const Scratch folder(Files{{"in/edges.txt", "0 1\n1 2\n2 0\n"}});
  const Tensor features = at::randn({4, 200000});
  save_npy(folder / "in/features.npy", features);
  save_npy(folder / "in/label.npy", to_tensor<int64_t>({7, -1, 3, 7}));
  save_npy(folder / "in/split.npy", to_tensor<int8_t>({0, -1, 0, 1}));
  convert(folder / "in", folder / "out");
  const int64_t before = memory_of(at::kCPU)->used();
  const Dataset dataset = read_dataset(folder / "out");
  const PreparedData data = prepare(dataset, {}, Task::node_classification);
  EXPECT_LT(memory_of(at::kCPU)->used() - before, 10000);
  EXPECT_TRUE(data.graph.attribute(Level::node, attribute::numeric).equal(features));
  EXPECT_THAT(data.schema.classes(), ElementsAre("3", "7"));
  EXPECT_EQ(data.train->count(), 2);
  EXPECT_EQ(data.val->count(), 1);
}

TEST(Convert, AnyOtherDatasetComesBackAsItWas) {
  for (const char* name : {"datasets/papers", "datasets/shapes", "datasets/tickets"}) {
    const Scratch folder;
    const Dataset expected = read_dataset(source_path(name));
    convert(source_path(name), folder / "out");
    const Dataset actual = read_dataset(folder / "out");
    expect_same_edges(actual.graph, expected.graph);
    EXPECT_TRUE(actual.graph.graph_offsets().equal(expected.graph.graph_offsets()));
    EXPECT_EQ(std::tie(actual.node_ids, actual.graph_ids, actual.is_collection),
              std::tie(expected.node_ids, expected.graph_ids, expected.is_collection));
    for (const Column& column : expected.columns) {
      EXPECT_EQ(actual.find(column.level, column.name)->categories, column.categories);
      EXPECT_TRUE(actual.values(column).equal(expected.values(column)));
    }
  }
}

TEST(Convert, Version1StillOpens) {
  const Dataset dataset = read_dataset(source_path("tests/formats/converted-v1"));
  EXPECT_THAT(values_of(dataset.graph.incoming().indices), ElementsAre(1, 0, 2, 1));
  EXPECT_THAT(values_of(dataset.graph.attribute(Level::edge, "weight")), ElementsAre(0.5, 0.5, 2, 2));
  EXPECT_THAT(values_of(dataset.graph.attribute(Level::node, "features")), ElementsAre(0, 1, 2, 3, 4, 5));
  EXPECT_THAT(prepare(dataset, {}, Task::node_classification).schema.classes(), ElementsAre("3", "7"));
}

TEST(Convert, AFailureNamesItsPlaceAndLeavesNothing) {
  const Scratch folder(Files{{"in/edges.csv", "source,target\n0,1\n1,9\n"}, {"taken/mine.txt", "mine"}});
  const Tensor features = at::zeros({3, 100000});
  save_npy(folder / "in/features.npy", features);
  const auto error = [&] { return error_of<Error>([&] { convert(folder / "in", folder / "out"); }); };
  EXPECT_THAT(error(), Mentions("edges.csv:3", "node 9", "0 to 2"));
  folder.write("in/edges.csv", "0,1\n");
  EXPECT_THAT(error_of([&] { convert(folder / "in", folder / "taken"); }), HasSubstr("is there already"));

  // To a program, a limit on the size of files is a full disk.
  rlimit limit{};
  getrlimit(RLIMIT_FSIZE, &limit);
  const auto handler = std::signal(SIGXFSZ, SIG_IGN);
  save_npy(folder / "in/wide.npy", at::zeros({3, 1000000}));
  for (const rlim_t bytes : {rlim_t{100}, rlim_t{5} << 20}) {
    const rlimit small{bytes, limit.rlim_max};
    setrlimit(RLIMIT_FSIZE, &small);
    const std::string message = error();
    setrlimit(RLIMIT_FSIZE, &limit);
    EXPECT_THAT(message, Mentions("File too large", "Nothing was kept"));
  }
  std::signal(SIGXFSZ, handler);

  features[2][5] = NAN;
  folder.write("out.partial-999999999/left-by-a-killed-run", "");
  save_npy(folder / "in/features.npy", features);
  EXPECT_THAT(error(), Mentions("features.npy", "nan at [2, 5]"));
  EXPECT_EQ(std::distance(fs::directory_iterator(folder.path()), {}), 2);
}

TEST(Convert, ADamagedOrNewerDatasetIsRefused) {
  const Scratch folder;
  fs::copy(source_path("tests/formats/converted-v1"), folder.path());
  const auto error = [&] { return error_of([&] { read_dataset(folder.path()); }); };
  save_npy(folder / "sources.npy", to_tensor<int32_t>({1, 0, 3, 1}));
  EXPECT_THAT(error(), Mentions("is damaged", "Convert the data again"));
  fs::resize_file(folder / "column-1.npy", 130);
  EXPECT_THAT(error(), Mentions("column-1.npy", "holds only 2 bytes"));
  folder.write("graphfit.json", R"({"version": 3})");
  EXPECT_THAT(error(), HasSubstr("Use a newer graphfit"));
}

/// Zeros in a sparse file, but for `last` at the end.
Tensor huge_tensor(int64_t elements, const Tensor& last) {
  const Descriptor file = open_scratch_file();
  EXPECT_EQ(write_all(file, bytes_of(last), (elements - last.numel()) * last.element_size()), 0);
  return map_file(file, "huge").view(last.scalar_type());
}

TEST(HugeOffsets, BlocksAndSamplesReachEdgesAndFeaturesBeyond2To31) {
  constexpr int64_t width = 1 << 10;
  constexpr int64_t nodes = (int64_t{1} << 22) + 2;  // so 2^32 features
  constexpr int64_t before = (int64_t{1} << 32) + 5;
  const Tensor features = at::randn({2, width});
  // Node 0 has 2^32 edges. The last node has three, from the last two. Checking them all would read 32 GB.
  auto storage = std::make_shared<Graph::Storage>();
  storage->incoming = {at::full({nodes + 1}, before, at::kLong),
                       huge_tensor(before + 3, to_tensor<int64_t>({nodes - 2, nodes - 2, nodes - 1}))};
  storage->incoming.offsets[0] = 0;
  storage->incoming.offsets[nodes] = before + 3;
  storage->num_sources = nodes;
  storage->graph_offsets = to_tensor<int64_t>({0, nodes});
  storage->attributes.node["x"] = huge_tensor(nodes * width, features).view({nodes, width});
  const Graph graph(storage);

  const Graph block = block_of(graph, nodes - 1, nodes);
  EXPECT_THAT(values_of(block.keys(Level::edge) - before), ElementsAre(0, 1, 2));
  EXPECT_LT(relative_error(spmm(block, block.attribute(Level::node, "x"))[0], 2 * features[0] + features[1]), 1e-6);
  const Graph direct = Graph::from_csr({to_tensor<int32_t>({0, 2}), to_tensor<int32_t>({nodes - 2, nodes - 1})}, nodes);
  EXPECT_LT(relative_error(spmm(direct, graph.attribute(Level::node, "x"))[0], features.sum(0)), 1e-6);

  std::vector<int64_t> edges;
  EdgeDraw(graph, {}).draw(nodes - 1, 2, RandomKey(0), {}, edges);
  EXPECT_THAT(edges, ElementsAre(::testing::Ge(before), ::testing::Gt(before)));
  edges.clear();
  EdgeDraw(graph, {}).draw(0, 50, RandomKey(0), {}, edges);
  EXPECT_GT(edges.back(), int64_t{1} << 31);
}

}  // namespace
}  // namespace graphfit::test
