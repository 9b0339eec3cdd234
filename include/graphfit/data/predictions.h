#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "graphfit/core/tensor.h"

namespace graphfit {

/// A row for each node, edge or graph, in the order of the dataset; in forecasting, for each node and step ahead.
struct Predictions {
  struct TextColumn {
    std::string name;
    std::vector<std::string> cells;
  };

  std::vector<std::string> ids;      ///< the data's own; "source>target" for an edge that has none
  std::vector<std::string> labels;   ///< classes or written texts; empty for numbers and embeddings
  std::vector<std::string> columns;  ///< the names of those of `values`
  Tensor values;  ///< float32 [rows, columns]: probabilities, numbers or embeddings; NaN for a skipped row
  std::vector<TextColumn> context;   ///< whichever of graph, name, source, target and step tell the rows apart
  size_t columns_before_labels = 0;  ///< in a table, such as the rank

  /// As a table; or to a .npy file, `values` alone, with the ids in NAME.ids.csv. A file appears whole or not at all.
  void save(const std::filesystem::path& path) const;
};

}  // namespace graphfit
