// A libFuzzer target for each parser, chosen by GRAPHFIT_FUZZ_TARGET. Any exception but an InputError is a finding.

#include <unistd.h>

#include <fstream>

#include "core/environment.h"
#include "data/subwords/character_map.h"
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

/// The files that an input is cut into, at each form feed, and the one to read; empty for their folder.
struct FuzzedFiles {
  std::vector<std::string> names;
  std::string format;
};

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
    {"safetensors", {{"w.safetensors"}, ""}},
    {"torch_checkpoint", {{"w.bin"}, ""}},
    {"pickle", {{"p.pkl"}, ""}}};

void fuzz(const std::string& target, std::string_view input) {
  // Dates are cells of tables.
  if (target == "csv") parse_moment(input.substr(0, input.find('\n')), static_cast<DateOrder>(input.size() % 3));
  if (target == "character_map") return static_cast<void>(CharacterMap(input).apply(U"a\u00e9e\u0301\uff21 "));
  static const FuzzedFiles& files = fuzzed_files.at(target);
  static const fs::path folder = fs::temp_directory_path() / ("graphfit-fuzz-" + std::to_string(getpid()));
  fs::create_directories(folder);
  const ReadOptions options{.repair = {static_cast<Repairs::UnknownNodes>(input.size() % 3),
                                       static_cast<Repairs::RaggedRows>(input.size() / 3 % 3),
                                       static_cast<Repairs::DuplicateIds>(input.size() % 2)}};
  for (const std::string& name : files.names) {
    const std::string_view own = files.names.size() == 1 ? input : input.substr(0, input.find('\f'));
    input.remove_prefix(std::min(own.size() + 1, input.size()));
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
