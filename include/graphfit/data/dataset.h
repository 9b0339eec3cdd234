#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "graphfit/graph/graph.h"

namespace graphfit {

enum class ColumnType { numeric, categorical, text, series, time };
std::vector<std::string> enum_names(ColumnType);

/// How to take a date such as 01/02/03.
enum class DateOrder { day_first, month_first, year_first };
std::vector<std::string> enum_names(DateOrder);

/// Describes one attribute of a dataset's graph.
///
/// A numeric column is floating point [rows, width], with NaN for a blank. The others are int32 [rows], indexing
/// `categories`, with -1 for a blank. Series and times are spelt as text, such as "1 2 3".
struct Column {
  std::string name;
  Level level = Level::node;
  ColumnType type = ColumnType::numeric;
  std::vector<std::string> categories{};
  /// Of a float32 column that is known to be finite throughout, which then need not be read to be checked.
  std::vector<double> means{};
  std::string first_blank{};  ///< its place in a file, such as "nodes.csv:12"
};

struct RelatedData;

/// Data as it was read: one graph, or a collection side by side, with typed columns. It knows nothing of a task.
/// A categorical column named `split`, with the values train, val and test, is the data's own split. A node column
/// named `bipartite` tells the two sides of such a graph apart.
struct Dataset {
  std::string name;    ///< what messages call it
  std::string format;  ///< the reader or generator that made it
  Graph graph;
  bool is_collection = false;
  std::vector<Column> columns;
  std::vector<std::string> node_ids;  ///< empty where nodes go by their number
  std::vector<std::string> graph_ids;
  /// int64 [edges] For an edge that was listed n-th in its file, 2n; for its added reverse, 2n + 1. It may be
  /// undefined.
  Tensor edge_places;
  std::vector<std::string> edge_ids;  ///< by n; empty where edges have none
  std::string id_column;              ///< the name of the nodes' ids, where `data.nodes.id` gave it
  /// Of related tables: those tables, opaque outside the library. The nodes above are then the questions that are put
  /// to them, with no edges.
  std::shared_ptr<const RelatedData> related{};

  /// The column of that name, preferably in the same letter case, or null.
  const Column* find(Level level, std::string_view column) const;
  Tensor values(const Column& column) const { return graph.attribute(column.level, column.name); }
  std::string id(Level level, int64_t row) const;
};

/// Makes a dataset from tensors in memory. Edge columns follow the order of the edges given to `build`.
class DatasetBuilder {
 public:
  /// `values` is [rows] or [rows, width].
  void add_numeric(Level level, const std::string& name, const Tensor& values);
  /// Each distinct integer of `values` [rows] becomes a category.
  void add_categorical(Level level, const std::string& name, const Tensor& values);
  /// `values` are already as `Column` describes.
  void add(Column column, const Tensor& values);

  /// The arguments are those of `Graph::from_edges`; with `graph_offsets`, the dataset is a collection.
  Dataset build(const Tensor& sources, const Tensor& targets, int64_t num_nodes, const Tensor& graph_offsets = {}) &&;

 private:
  Attributes attributes_;
  std::vector<Column> columns_;
};

}  // namespace graphfit
