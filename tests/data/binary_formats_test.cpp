#include "io/numpy.h"
#include "io/pickle.h"
#include "support/checks.h"
#include "support/files.h"
#include "support/graphs.h"
#include "support/npy.h"

namespace graphfit::test {
namespace {

using namespace std::string_literals;

NumpyArray decode_npy(const std::string& bytes) { return read_npy(*open_file(Scratch().write("array.npy", bytes))); }

/// An int32 matrix, as Python 2 pickles it.
std::string pickled(char rows, char columns, const std::vector<int32_t>& values) {
  const std::string data = bytes_of(values);
  return "\x80\x02"
         "cnumpy.core.multiarray\n_reconstruct\ncnumpy\nndarray\nK\x00\x85U\x01"
         "b\x87R(K\x01K"s +
         rows + 'K' + columns +
         "\x86"
         "cnumpy\ndtype\nU\x02i4K\x00K\x01\x87R(K\x03U\x01<NNNtb\x89U"s +
         static_cast<char>(data.size()) + data + "tb.";
}

Files planetoid_files() {
  return {{"ind.t.allx", pickled(2, 1, {10, 11})},
          {"ind.t.ally", pickled(2, 2, {1, 0, 0, 1})},
          {"ind.t.y", pickled(1, 2, {1, 0})},
          {"ind.t.tx", pickled(2, 1, {14, 12})},
          {"ind.t.ty", pickled(2, 2, {0, 1, 1, 0})},
          {"ind.t.test.index", "4\n2\n"},
          {"ind.t.graph",
           "\x80\x02}(K\x00](K\x01K\x01"
           "eK\x01]K\x02]K\x03]K\x04]K\x00"
           "au."s}};
}

TEST(NumpyFormat, ReadsByteOrdersLayoutsAndStrings) {
  EXPECT_THAT(values_of(decode_npy(npy("<i2", "2, 3", bytes_of<int16_t>({1, 4, 2, 5, 3, 6}), true)).numbers),
              ElementsAre(1, 2, 3, 4, 5, 6));
  EXPECT_THAT(values_of(decode_npy(npy(">u2", "1L,", "\x01\x02")).numbers), ElementsAre(258));
  EXPECT_THAT(decode_npy(npy("<U2", "2,", bytes_of<uint32_t>({'a', 0, 0xE9, 0x4E2D}))).strings,
              ElementsAre("a", "\xC3\xA9\xE4\xB8\xAD"));
}

TEST(NumpyFormat, ChecksTheDeclaredSizeBeforeAllocating) {
  EXPECT_THAT(error_of([] { decode_npy(npy("<f4", "4000000000, 4000000000", "1234")); }),
              HasSubstr("holds only 4 bytes"));
  EXPECT_THAT(error_of([] { decode_npy(npy("<c8", "1,", "12345678")); }), HasSubstr("dtype"));
}

TEST(NpzFormat, ReadsAnEdgeListAsUndirectedWithItsFirstSplit) {
  const Dataset dataset =
      read_dataset(Scratch().write_zip("g.npz", {{"node_features.npy", npy("<f4", "3, 1", bytes_of<float>({1, 2, 3}))},
                                                 {"node_labels.npy", npy("<i8", "3,", bytes_of<int64_t>({5, 3, 5}))},
                                                 {"edges.npy", npy("<i8", "1, 2", bytes_of<int64_t>({0, 2}))},
                                                 {"train_masks.npy", npy("|b1", "2, 3", "\1\0\0\0\1\0"s)},
                                                 {"test_masks.npy", npy("|b1", "2, 3", "\0\0\1\1\0\0"s)}}));
  EXPECT_THAT(values_of(dataset.graph.incoming().indices), ElementsAre(2, 0));
  EXPECT_THAT(values_of(dataset.graph.attribute(Level::node, "label")), ElementsAre(1, 0, 1));
  EXPECT_THAT(values_of(dataset.graph.attribute(Level::node, "split")), ElementsAre(0, -1, 2));
}

TEST(NpzFormat, ReadsSparseMatricesAsDirected) {
  Files members{{"adj_shape.npy", npy("<i8", "2,", bytes_of<int64_t>({2, 2}))},
                {"adj_indptr.npy", npy("<i4", "3,", bytes_of<int32_t>({0, 1, 1}))},
                {"adj_indices.npy", npy("<i4", "1,", bytes_of<int32_t>({1}))},
                {"attr_shape.npy", npy("<i8", "2,", bytes_of<int64_t>({2, 3}))},
                {"attr_indptr.npy", npy("<i4", "3,", bytes_of<int32_t>({0, 0, 1}))},
                {"attr_indices.npy", npy("<i4", "1,", bytes_of<int32_t>({1}))},
                {"attr_data.npy", npy("<f4", "1,", bytes_of<float>({7}))}};
  const Dataset dataset = read_dataset(Scratch().write_zip("g.npz", members));
  EXPECT_THAT(values_of(dense_adjacency(dataset.graph)), ElementsAre(0, 0, 1, 0));
  EXPECT_THAT(values_of(dataset.graph.attribute(Level::node, "features")), ElementsAre(0, 0, 0, 0, 7, 0));
  members["attr_indices.npy"] = npy("<i4", "1,", bytes_of<int32_t>({3}));
  EXPECT_THAT(error_of([&] { read_dataset(Scratch().write_zip("g.npz", members)); }), Mentions("attr", "2 x 3"));
}

TEST(PlanetoidFormat, PlacesTestRowsAndLeavesGapsUnlabelled) {
  const Dataset dataset = read_dataset(Scratch(planetoid_files()).path());
  EXPECT_THAT(values_of(dataset.graph.attribute(Level::node, "features")), ElementsAre(10, 11, 12, 0, 14));
  EXPECT_THAT(values_of(dataset.graph.attribute(Level::node, "label")), ElementsAre(0, 1, 0, -1, 1));
  EXPECT_THAT(values_of(dataset.graph.attribute(Level::node, "split")), ElementsAre(0, 1, 2, -1, 2));
  EXPECT_THAT(values_of(dataset.graph.incoming().indices), ElementsAre(1, 4, 0, 0));
}

TEST(PlanetoidFormat, RefusesAClassOrOpcodeThatTheFormatDoesNotUse) {
  const Scratch folder(planetoid_files());
  folder.write("ind.t.graph",
               "\x80\x02"
               "cdatetime\ndate\n)R."s);
  EXPECT_THAT(error_of([&] { read_dataset(folder.path()); }),
              Mentions("ind.t.graph", "datetime.date", "nothing was run"));
  folder.write("ind.t.graph", "\x80\x04\x95"s);
  EXPECT_THAT(error_of([&] { read_dataset(folder.path()); }), HasSubstr("opcode 0x95"));
}

TEST(PlanetoidFormat, ADamagedPickleIsReadOrRefusedButNeverCrashes) {
  const Scratch folder(planetoid_files());
  RandomStream random{RandomKey(0)};
  int refused = 0;
  for (int trial = 0; trial < 1000; ++trial) {
    const std::string name = trial % 2 == 0 ? "ind.t.allx" : "ind.t.graph";
    std::string bytes = planetoid_files()[name];
    bytes[random.below(std::ssize(bytes))] =
        trial % 4 < 2 ? bytes[random.below(std::ssize(bytes))] : static_cast<char>(random.bits());
    folder.write(name, bytes);
    refused += error_of([&] { read_dataset(folder.path()); }).starts_with('(') ? 0 : 1;
    folder.write(name, planetoid_files()[name]);
  }
  EXPECT_GT(refused, 500);
}

TEST(Safetensors, RoundTripsAndFollowsTheFormat) {
  const Scratch folder;
  const TensorMap tensors{
      {"a", at::randn({3, 2}).t()}, {"b", at::scalar_tensor(5, at::kLong)}, {"c", at::empty({0, 4}, at::kDouble)}};
  save_safetensors(folder / "w", tensors);
  const TensorMap loaded = load_safetensors(folder / "w");
  ASSERT_EQ(loaded.size(), 3U);
  for (const auto& [name, tensor] : tensors) EXPECT_TRUE(loaded.at(name).equal(tensor)) << name;
  const std::string bytes = read_file(folder / "w");
  EXPECT_THAT(bytes, HasSubstr(R"("a":{"data_offsets":[8,32],"dtype":"F32","shape":[2,3]})"));
  for (size_t length = 0; length < bytes.size(); length += 7) {
    EXPECT_THAT(error_of([&] { load_safetensors(folder.write("cut", bytes.substr(0, length))); }), HasSubstr("cut: "));
  }
}

}  // namespace
}  // namespace graphfit::test
