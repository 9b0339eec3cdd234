#include <unordered_map>

#include "core/fail.h"
#include "core/tensors.h"
#include "core/text.h"
#include "data/readers/csv_columns.h"
#include "data/readers/readers.h"

namespace graphfit {
namespace {

class NodeLookup {
 public:
  explicit NodeLookup(const std::vector<std::string>& ids) : ids_(ids) {
    for (const std::string& id : ids) rows_.emplace(id, std::ssize(rows_));
  }
  int64_t operator()(std::string_view id, const std::string& place) const {
    const auto found = rows_.find(id);
    if (found == rows_.end())
      fail("{}: names the node {}, which is no column of the series. {}", place, excerpt(id), suggest(id, ids_));
    return found->second;
  }

 private:
  const std::vector<std::string>& ids_;
  std::unordered_map<std::string_view, int64_t> rows_;
};

Tensor read_edge_list(const CsvTable& table, const NodeLookup& node_of, DatasetBuilder& builder) {
  const std::array columns{table.require("source"), table.require("target")};
  std::vector<int64_t> ends;
  for (const size_t column : columns) {
    for (int64_t row = 0; row < table.rows(); ++row) ends.push_back(node_of(table.cell(row, column), table.place(row)));
  }
  add_csv_columns(builder, table, Level::edge, to_vector<int64_t>(at::arange(table.rows())), {columns[0], columns[1]},
                  {});
  return to_tensor(ends).view({2, table.rows()});
}

/// Row i, column j is the weight of the edge from i to j. A first row and a first column of names are both optional.
Tensor read_weight_matrix(const CsvTable& table, const std::vector<std::string>& ids, DatasetBuilder& builder) {
  const int64_t nodes = std::ssize(ids);
  const int64_t first_row = table.rows() - nodes;
  const int64_t first_column = std::ssize(table.header()) - nodes;
  if (first_row < 0 || first_row > 1 || first_column < 0 || first_column > 1) {
    fail(
        "{}: has {} rows and {} columns, but the series has {} nodes. Give a square table of weights, or one with the "
        "columns source and target.",
        table.name(), table.rows(), table.header().size(), nodes);
  }
  const NodeLookup node_of(ids);
  const auto node_at = [&](int64_t index, bool is_row) {
    if (is_row ? first_column == 1 : first_row == 1) {
      const int64_t row = is_row ? first_row + index : 0;
      const std::string_view id = table.cell(row, is_row ? 0 : first_column + index);
      const bool is_counted =
          id == std::to_string(index) && std::ranges::count(ids, id) == 0;  // as pandas numbers them
      if (!is_counted) return node_of(id, table.place(row));
    }
    return index;
  };
  std::vector<int64_t> columns(nodes);
  for (int64_t j = 0; j < nodes; ++j) columns[j] = node_at(j, false);

  std::vector<int64_t> ends;
  std::vector<double> weights;
  for (int64_t i = 0; i < nodes; ++i) {
    const int64_t source = first_column == 0 ? columns[i] : node_at(i, true);
    for (int64_t j = 0; j < nodes; ++j) {
      const std::string_view cell = table.cell(first_row + i, first_column + j);
      const double weight = cell.empty() ? 0 : table.number(first_row + i, first_column + j).value_or(NAN);
      if (!std::isfinite(weight)) fail("{}: the weight {} is not a number.", table.place(first_row + i), excerpt(cell));
      if (weight == 0) continue;
      ends.insert(ends.end(), {source, columns[j]});
      weights.push_back(weight);
    }
  }
  if (std::ranges::count(weights, 1.0) < std::ssize(weights))
    builder.add_numeric(Level::edge, "weight", to_tensor(weights));
  return to_tensor(ends).view({std::ssize(weights), 2}).t();
}

}  // namespace

Tensor read_adjacency(const std::filesystem::path& path, const std::vector<std::string>& ids, DatasetBuilder& builder) {
  const CsvTable cells(decompressed(open_file(path)), CsvTable::Header::none);
  for (size_t column = 0; cells.rows() > 0 && column < cells.header().size(); ++column) {
    if (lower_case(cells.cell(0, column)) == "source")
      return read_edge_list(CsvTable(decompressed(open_file(path))), NodeLookup(ids), builder);
  }
  return read_weight_matrix(cells, ids, builder);
}

}  // namespace graphfit
