#pragma once

#include "core/fail.h"
#include "graphfit/data/reader.h"

// A converted dataset is a folder with a manifest, and a .npy file for each column and each part of the CSR.
namespace graphfit {

namespace converted_file {
inline constexpr const char* manifest = "graphfit.json";
inline constexpr const char* offsets = "offsets.npy";
inline constexpr const char* sources = "sources.npy";
inline constexpr const char* graph_offsets = "graph_offsets.npy";
/// Only of pairs and triples, which may be split by their order.
inline constexpr const char* edge_places = "edge_places.npy";
inline constexpr const char* related = "related.json";
inline std::string column(size_t index) { return "column-" + std::to_string(index) + ".npy"; }
}  // namespace converted_file

/// From all of a dataset but its graph. `is_symmetric` says that the graph is its own transpose.
void write_manifest(const std::filesystem::path& directory, const Dataset& dataset, bool is_symmetric);

void write_array(const std::filesystem::path& path, const Tensor& values);
/// Into a folder that exists. Of related tables, only the questions.
void write_dataset(const std::filesystem::path& folder, const Dataset& dataset);

/// The rest of related tables: a folder like that for each, and arrays for keys, times and relations.
void write_related(const std::filesystem::path& folder, const RelatedData& data);
/// `questions` is what the folder itself holds. They serve unless `options` ask for others.
Dataset map_related(const std::filesystem::path& folder, Dataset questions, const ReadOptions& options);

/// What `map` returns. Any error of it means that the folder is damaged.
template <class Map>
auto blaming_damage(const std::filesystem::path& folder, const Map& map) try {
  return map();
} catch (const std::exception& error) {
  fail("{}: is damaged: {}\nConvert the data again.", folder.string(), error.what());
}

class ConvertedReader final : public Reader {
 public:
  bool recognizes(const std::filesystem::path& path) const override;
  Dataset read(const std::filesystem::path& path, const ReadOptions& options) const override;
};

/// From a folder with features.npy, into one that exists.
void convert_arrays(const std::filesystem::path& data, const std::filesystem::path& directory, bool undirected);

struct WrittenEdges {
  std::optional<Column> weight;
  bool is_symmetric = false;
};

/// Sorts that folder's edges by target. Their weights become the column of that index.
WrittenEdges convert_edge_list(const std::filesystem::path& data, const std::filesystem::path& directory, int64_t nodes,
                               bool undirected, size_t weight_column);

}  // namespace graphfit
