#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "graphfit/data/reader.h"
#include "graphfit/graph/transforms.h"

namespace graphfit {

/// A random split, stratified by class. The fractions sum to at most 1.
struct SplitOptions {
  double train = 0.8;
  double val = 0.1;
  double test = 0.1;
  std::optional<int64_t> seed{};  ///< the run's seed if not given

  void describe(Fields& f);
};

/// The `data` section of a config.
struct DataOptions {
  std::filesystem::path path{};
  std::optional<Recipe<Generator>> generate{};  ///< in place of `path`
  std::optional<Recipe<Reader>> format{};       ///< otherwise the first of `readers` that recognises the path
  ColumnTypes types{};
  std::optional<SplitOptions> split{};  ///< otherwise the data's own split, or the default fractions
  std::string target = "label";
  std::optional<std::vector<std::string>> features{};  ///< otherwise every numeric and categorical column
  bool undirected = false;
  std::vector<Recipe<Transform>> transforms{};
  std::vector<Recipe<Reader>> readers = builtin_readers();  ///< not a key: a config takes its registry's

  void describe(Fields& f);
};

/// Reads or generates the data that `options` name.
Dataset load_dataset(const DataOptions& options);

}  // namespace graphfit
