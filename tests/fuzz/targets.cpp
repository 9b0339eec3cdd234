// A libFuzzer target for each parser, chosen by GRAPHFIT_FUZZ_TARGET. Any exception but an InputError is a finding.

#include <unistd.h>

#include <fstream>

#include "core/environment.h"
#include "core/tensors.h"
#include "data/splits/split_file.h"
#include "data/subwords/character_map.h"
#include "data/subwords/subword_tokenizer.h"
#include "data/time/moments.h"
#include "graphfit/core/error.h"
#include "graphfit/data/reader.h"
#include "graphfit/io/safetensors.h"
#include "io/byte_stream.h"
#include "io/pickle.h"
#include "io/stored_tensor.h"

namespace graphfit {
namespace {

namespace fs = std::filesystem;

/// The files that an input is cut into, and their reader.
struct FuzzedFiles {
  std::vector<std::string> names;
  std::string format;
  std::string_view separator = "\f";
};

constexpr std::string_view between_binary_files = "\f\f\f\f";

const std::map<std::string, FuzzedFiles> fuzzed_files{
    {"csv", {{"nodes.csv", "edges.csv", "graphs.csv"}, "csv"}},
    {"graphml", {{"g.graphml"}, "graphml"}},
    {"gexf", {{"g.gexf"}, "gexf"}},
    {"pajek", {{"g.net"}, "pajek"}},
    {"content_cites", {{"p.content", "p.cites"}, "content_cites"}},
    {"dot", {{"g.dot"}, "dot"}},
    {"gml", {{"g.gml"}, "gml"}},
    {"matrix_market", {{"m.mtx"}, "matrix_market"}},
    {"edge_list", {{"e.txt"}, "edge_list"}},
    {"adjacency", {{"a.csv"}, "adjacency"}},
    {"node_link", {{"g.json"}, "node_link"}},
    {"npy", {{"a.npy"}, "npy"}},
    {"tu", {{"T_A.txt", "T_graph_indicator.txt", "T_graph_labels.txt", "T_node_attributes.txt"}, "tu"}},
    {"ogb",
     {{"raw/num-node-list.csv", "raw/num-edge-list.csv", "raw/edge.csv", "raw/node-feat.csv", "raw/edge-feat.csv",
       "raw/graph-label.csv", "raw/node-label.csv", "split/a/train.csv", "split/a/valid.csv", "split/a/test.csv",
       "mapping/mol.csv"},
      "ogb"}},
    {"planetoid",
     {{"ind.p.graph", "ind.p.test.index", "ind.p.allx", "ind.p.tx", "ind.p.ally", "ind.p.ty", "ind.p.y"},
      "planetoid",
      between_binary_files}},
    {"npz", {{"a.npz"}, "npz"}},
    {"npz_sparse",
     {{"adj_shape.npy", "adj_indptr.npy", "adj_indices.npy", "adj_data.npy", "attr_shape.npy", "attr_indptr.npy",
       "attr_indices.npy", "attr_data.npy", "labels.npy", "class_names.npy", "train_mask.npy"},
      "npz",
      between_binary_files}},
    {"npz_arrays",
     {{"edges.npy", "features.npy", "label.npy", "split.npy", "weight.npy", "node_features.npy", "format.npy",
       "shape.npy", "data.npy", "indptr.npy", "indices.npy", "row.npy", "col.npy"},
      "npz",
      between_binary_files}},
    {"converted",
     {{"graphfit.json", "offsets.npy", "sources.npy", "graph_offsets.npy", "column-0.npy", "column-1.npy",
       "column-2.npy", "column-3.npy"},
      "converted",
      between_binary_files}},
    {"temporal_json", {{"t.json"}, "temporal_json"}},
    {"class_files", {{"one.txt", "two.txt"}, "class_files"}},
    {"split_file", {{"s.json", "s.csv", "parts/train.txt", "parts/test.csv"}, ""}},
    {"tokenizer",
     {{"tokenizer_config.json", "tokenizer.json", "vocab.txt", "vocab.json", "merges.txt", "config.json"}, ""}},
    {"sentence_piece", {{"config.json", "spiece.model", "sentencepiece.bpe.model"}, "", between_binary_files}},
    {"safetensors", {{"w.safetensors"}, ""}},
    {"torch_checkpoint", {{"w.bin"}, ""}},
    {"pickle", {{"p.pkl"}, ""}}};

void fuzz_split_files(const fs::path& folder, int64_t fold) {
  DatasetBuilder builder;
  Dataset dataset = std::move(builder).build(to_tensor(std::vector<int64_t>{0}), to_tensor(std::vector<int64_t>{1}), 4);
  if (fold == 0) dataset.node_ids = {"a", "b", "1", "2.0"};
  for (const char* name : {"s.csv", "parts", "s.json"}) {
    if (!fs::exists(folder / name) || fs::is_empty(folder / name)) continue;
    if (fold < count_splits(folder / name))
      split_from_file(dataset, Level::node, {.fold = fold, .file = folder / name});
  }
}

void fuzz_tokenizer(const fs::path& folder) {
  const SubwordTokenizer tokenizer(folder.string());
  for (const int32_t id : tokenizer.encode("Ab a\u00e9  [SEP] <mask> \u56fe b's", 9 + tokenizer.frame_length()).ids) {
    if (id < 0 || id >= tokenizer.size()) throw std::logic_error("an id lies outside the vocabulary");
  }
}

void fuzz(const std::string& target, std::string_view input) {
  // Dates are cells of tables.
  if (target == "csv") parse_moment(input.substr(0, input.find('\n')), static_cast<DateOrder>(input.size() % 3));
  if (target == "character_map") return static_cast<void>(CharacterMap(input).apply(U"a\u00e9e\u0301\uff21 "));
  static const FuzzedFiles& files = fuzzed_files.at(target);
  static const fs::path folder = fs::temp_directory_path() / ("graphfit-fuzz-" + std::to_string(getpid()));
  const ReadOptions options{.repair = {static_cast<Repairs::UnknownNodes>(input.size() % 3),
                                       static_cast<Repairs::RaggedRows>(input.size() / 3 % 3),
                                       static_cast<Repairs::DuplicateIds>(input.size() % 2)},
                            .keeps_sparse = true};
  const auto fold = static_cast<int64_t>(input.size() % 2);
  for (const std::string& name : files.names) {
    const std::string_view own = files.names.size() == 1 ? input : input.substr(0, input.find(files.separator));
    input.remove_prefix(std::min(own.size() + files.separator.size(), input.size()));
    fs::create_directories((folder / name).parent_path());
    fs::remove(folder / name);
    if (!own.empty() || name == files.names[0]) std::ofstream(folder / name, std::ios::binary) << own;
  }
  const fs::path path = files.names.size() == 1 ? folder / files.names[0] : folder;
  if (target == "safetensors") {
    load_safetensors(path);
  } else if (target == "torch_checkpoint") {
    // A zip file goes to LibTorch's reader, which leaks under a kilobyte when it refuses one.
    if (open_file(path)->read_all().starts_with("PK")) return;
    for (const auto& [name, stored] : map_torch_checkpoint(path)) stored.copy();
  } else if (target == "split_file") {
    fuzz_split_files(folder, fold);
  } else if (target == "tokenizer" || target == "sentence_piece") {
    fuzz_tokenizer(folder);
  } else if (target == "pickle") {
    const Pickle pickle(path, open_file(path)->read_all(),
                        {"numpy._core.multiarray._reconstruct", "numpy.ndarray", "numpy.dtype",
                         "collections.defaultdict", "__builtin__.list", "_codecs.encode"});
  } else {
    static const std::vector<Recipe<Reader>> readers = builtin_readers();
    std::ranges::find(readers, files.format, &Recipe<Reader>::name)->make()->read(path, options);
  }
}

}  // namespace
}  // namespace graphfit

// NOLINTNEXTLINE(readability-identifier-naming): libFuzzer's name
extern "C" int LLVMFuzzerTestOneInput(const char* data, size_t size) {
  static const std::string target = graphfit::environment("GRAPHFIT_FUZZ_TARGET").value();
  graphfit::set_warning_handler({});
  try {
    graphfit::fuzz(target, {data, size});
  } catch (const graphfit::InputError&) {
    return 0;
  }
  return 0;
}
