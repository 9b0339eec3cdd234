#pragma once

#include "graphfit/data/reader.h"

namespace graphfit {

struct ConvertOptions {
  bool undirected = false;  ///< adds the reverse edges that are missing
  std::vector<Recipe<Reader>> readers = builtin_readers();
};

/// What `graphfit convert` does: writes a dataset that `read_dataset` maps and does not load. A folder with
/// features.npy and an edge list is converted in bounded memory (see docs/large-graphs.md), and other data is read
/// first. `directory` must be new or empty, and appears whole or not at all.
void convert(const std::filesystem::path& data, const std::filesystem::path& directory,
             const ConvertOptions& options = {});

/// The same for a dataset in memory.
void convert(const Dataset& dataset, const std::filesystem::path& directory);

}  // namespace graphfit
