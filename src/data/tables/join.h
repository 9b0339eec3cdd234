#pragma once

#include "graphfit/data/reader.h"
#include "io/csv.h"

namespace graphfit {

/// The columns that tie them together are `graph`, `id`, `source` and `target`.
struct GraphTables {
  std::optional<Table> graphs{};
  std::optional<Table> nodes{};  ///< without it, the nodes are those that the edges name
  std::optional<Table> edges{};
  /// For each edge. If it is empty, a column `type` may say so, as Gephi's does.
  std::vector<bool> is_undirected{};
};

/// A node's id need only be unique within its graph.
Dataset join_tables(const GraphTables& tables, const ReadOptions& options);

inline CsvOptions csv_options(const ReadOptions& options) {
  return {.drops_ragged_rows = options.repair.ragged_rows == Repairs::RaggedRows::drop,
          .fills_short_rows = options.repair.ragged_rows == Repairs::RaggedRows::fill};
}

}  // namespace graphfit
