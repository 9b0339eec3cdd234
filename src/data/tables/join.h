#pragma once

#include "data/columns/sides.h"
#include "data/tables/key_columns.h"
#include "io/csv.h"

namespace graphfit {

/// The columns that tie them together are `graph`, `id`, `source` and `target`.
struct GraphTables {
  std::optional<Table> graphs{};
  std::optional<Table> nodes{};  ///< without it, the nodes are those that the edges name
  std::optional<Table> edges{};
  /// For each edge. If it is empty, a column `type` may say so, as Gephi's does.
  std::vector<bool> is_undirected{};
  /// Whether `a -- b` and `b -- a` are two edges. In a plain list they are the two directions of one.
  bool is_multigraph = false;
  bool lists_all_nodes = true;  ///< a table of labels need not

  // In place of those with the usual names.
  std::optional<size_t> id{};
  std::optional<EndColumns> ends{};
};

/// A node's id need only be unique within its graph.
Dataset join_tables(const GraphTables& tables, const ReadOptions& options);

/// Neo4j's APOC exports nodes and edges as the rows of one table. If `tables.nodes` is such, this parts it and returns
/// true.
bool split_neo4j_export(GraphTables& tables);

/// Adds the columns of a table to the nodes with those ids.
void join_labels(Dataset& dataset, const Table& labels, size_t id, const ReadOptions& options);

inline CsvOptions csv_options(const ReadOptions& options) {
  return {.drops_ragged_rows = options.repair.ragged_rows == Repairs::RaggedRows::drop,
          .fills_short_rows = options.repair.ragged_rows == Repairs::RaggedRows::fill};
}

}  // namespace graphfit
