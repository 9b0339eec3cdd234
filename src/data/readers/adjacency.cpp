#include <unordered_map>

#include "core/fail.h"
#include "core/tensors.h"
#include "core/text.h"
#include "data/formats/formats.h"
#include "data/readers/readers.h"
#include "data/tables/column_types.h"
#include "io/csv.h"
#include "io/csv_layout.h"
#include "io/parquet_files.h"

namespace graphfit {
namespace {

class NodeLookup {
 public:
  explicit NodeLookup(const std::vector<std::string>& ids) : ids_(ids) {
    for (const std::string& id : ids) rows_.emplace(id, std::ssize(rows_));
  }
  int64_t operator()(std::string_view id, const std::string& place) const {
    const auto found = rows_.find(id);
    if (found == rows_.end()) {
      const auto alike = std::ranges::find(ids_, lower_case(id), lower_case);
      if (alike != ids_.end()) return alike - ids_.begin();
    }
    if (found == rows_.end())
      fail("{}: names the node {}, which is no column of the series. {}", place, excerpt(id), suggest(id, ids_));
    return found->second;
  }

 private:
  const std::vector<std::string>& ids_;
  std::unordered_map<std::string_view, int64_t> rows_;
};

Tensor read_edge_list(const Table& table, const NodeLookup& node_of, DatasetBuilder& builder) {
  const std::array columns{table.require({"source", "from"}), table.require({"target", "to"})};
  std::vector<int64_t> ends;
  for (const size_t column : columns) {
    for (int64_t row = 0; row < table.rows(); ++row) ends.push_back(node_of(table.cell(row, column), table.place(row)));
  }
  add_table_columns(builder, table, Level::edge, to_vector<int64_t>(at::arange(table.rows())), {columns[0], columns[1]},
                    {});
  return to_tensor(ends).view({2, table.rows()});
}

/// The node at each place along one side of a matrix. With no names, or with 0, 1, 2, ... as pandas numbers them where
/// those are not the nodes' own names, they are in the order of the series.
std::vector<int64_t> nodes_along(const std::vector<std::string_view>& names, const std::vector<std::string>& ids,
                                 const std::string& file) {
  std::vector<int64_t> nodes = to_vector<int64_t>(at::arange(std::ssize(ids)));
  const bool are_counted = std::ranges::equal(names, nodes, {}, {}, [](int64_t node) { return std::to_string(node); });
  const bool are_from_r =
      std::ranges::equal(names, nodes, {}, {}, [](int64_t node) { return fmt::format("V{}", node + 1); });
  if (names.empty() || ((are_counted || are_from_r) && !std::ranges::is_permutation(names, ids))) return nodes;
  const NodeLookup node_of(ids);
  std::vector<bool> is_taken(ids.size());
  for (size_t i = 0; i < names.size(); ++i) {
    nodes[i] = node_of(names[i], file);
    if (is_taken[nodes[i]]) fail("{}: names the node {} twice along one side.", file, excerpt(names[i]));
    is_taken[nodes[i]] = true;
  }
  return nodes;
}

/// Row i, column j is the weight of the edge from i to j. A first row and a first column of names are both optional.
Tensor read_weight_matrix(const Table& table, const std::vector<std::string>& ids, DatasetBuilder& builder) {
  const int64_t nodes = std::ssize(ids);
  const int64_t first_row = table.rows() - nodes;
  const int64_t first_column = std::ssize(table.header()) - nodes;
  if (first_row < 0 || first_row > 1 || first_column < 0 || first_column > 1) {
    fail(
        "{}: has {} rows and {} columns, but the series has {} nodes. Give a square table of weights, or one with the "
        "columns source and target.",
        table.name(), table.rows(), table.header().size(), nodes);
  }
  std::vector<std::string_view> column_names;
  std::vector<std::string_view> row_names;
  for (int64_t i = 0; i < nodes; ++i) {
    if (first_row == 1) column_names.push_back(table.cell(0, first_column + i));
    if (first_column == 1) row_names.push_back(table.cell(first_row + i, 0));
  }
  const std::vector<int64_t> columns = nodes_along(column_names, ids, table.name());
  const std::vector<int64_t> rows = row_names.empty() ? columns : nodes_along(row_names, ids, table.name());

  std::vector<int64_t> ends;
  std::vector<double> weights;
  for (int64_t i = 0; i < nodes; ++i) {
    for (int64_t j = 0; j < nodes; ++j) {
      const std::string_view cell = table.cell(first_row + i, first_column + j);
      const double weight = cell.empty() ? 0 : table.number(first_row + i, first_column + j).value_or(NAN);
      if (!std::isfinite(weight))
        fail("{}: the weight {} is not a number. This should be a square table for {} nodes.",
             table.place(first_row + i), excerpt(cell), nodes);
      if (weight == 0) continue;
      ends.insert(ends.end(), {rows[i], columns[j]});
      weights.push_back(weight);
    }
  }
  if (std::ranges::count(weights, 1.0) < std::ssize(weights))
    builder.add_numeric(Level::edge, "weight", to_tensor(weights));
  return to_tensor(ends).view({std::ssize(weights), 2}).t();
}

/// The names in the first row, if the first column has the same.
std::vector<std::string> names_on_both_sides(const Table& table) {
  std::vector<std::string> across;
  std::vector<std::string> down;
  for (int64_t i = 1; i < table.rows() && table.rows() == std::ssize(table.header()) && !table.number(0, 0); ++i) {
    across.emplace_back(table.cell(0, i));
    down.emplace_back(table.cell(i, 0));
  }
  if (!across.empty() && across[0] == "V1" && across.back() == fmt::format("V{}", across.size()))
    across = down;  // R's default
  const std::set distinct(across.begin(), across.end());
  return distinct.size() == across.size() && distinct == std::set(down.begin(), down.end())
             ? across
             : std::vector<std::string>();
}

bool starts_with_numbers(const Table& table) {
  for (size_t column = 0; column < table.header().size(); ++column) {
    if (!table.number(0, column)) return false;
  }
  return true;
}

/// Before all of a long table is parsed.
bool has_as_many_lines_as_cells(LineReader lines) {
  if (!lines.next_filled()) return false;
  const char separator = separator_of_numbers(lines.line());
  const int64_t cells =
      separator == ' ' ? std::ssize(split_words(lines.line())) : std::ranges::count(lines.line(), separator) + 1;
  int64_t count = 1;
  while (count <= cells && lines.next_filled()) ++count;
  return count == cells && cells > 1;
}

}  // namespace

Tensor read_adjacency(const std::filesystem::path& path, const std::vector<std::string>& ids, DatasetBuilder& builder,
                      const std::optional<std::string>& encoding) {
  if (is_parquet(path)) {
    const Table table = read_parquet(path);
    if (table.find({"source", "from"})) return read_edge_list(table, NodeLookup(ids), builder);
    return read_weight_matrix(table, ids, builder);
  }
  const auto open = [&] { return in_encoding(decompressed(open_file(path)), encoding); };
  const Table cells = read_csv(open(), {.has_header = false});
  for (size_t column = 0; cells.rows() > 0 && column < cells.header().size(); ++column) {
    if (const std::string name = lower_case(cells.cell(0, column)); name == "source" || name == "from")
      return read_edge_list(read_csv(open()), NodeLookup(ids), builder);
  }
  return read_weight_matrix(cells, ids, builder);
}

bool AdjacencyReader::recognizes(const std::filesystem::path& path) const {
  if (!is_file_of(path, {".csv", ".tsv", ".txt"}) ||
      !has_as_many_lines_as_cells(LineReader(decompressed(open_file(path)))))
    return false;
  std::optional<Table> table;
  try {
    table = read_csv(decompressed(open_file(path)), {.has_header = false});
  } catch (const InputError&) {
    return false;  // the next reader names the fault, or can repair it
  }
  if (!starts_with_numbers(*table)) return !names_on_both_sides(*table).empty();
  if (is_file_of(path, {".txt"}) && table->rows() <= 3)
    fail("{}: may be a few edges or a small matrix. Set data.format to edge_list or adjacency.", path.string());
  return true;
}

Dataset AdjacencyReader::read(const std::filesystem::path& path, const ReadOptions& options) const {
  const Table table = read_csv(in_encoding(open_only_file(path, {".csv"}), options.encoding), {.has_header = false});
  std::vector<std::string> ids = names_on_both_sides(table);
  const int64_t columns = std::ssize(table.header());
  if (ids.empty() && table.rows() != columns && table.rows() != columns + 1)
    fail("{}: has {} rows and {} columns, but a table of weights is square.", table.name(), table.rows(), columns);
  for (int64_t i = ids.empty() ? 0 : columns; i < columns; ++i)
    ids.push_back(table.rows() > columns ? std::string(table.cell(0, i)) : std::to_string(i));
  DatasetBuilder builder;
  const Tensor ends = read_weight_matrix(table, ids, builder);
  Dataset dataset = std::move(builder).build(ends[0], ends[1], std::ssize(ids));
  dataset.node_ids = std::move(ids);
  return dataset;
}

}  // namespace graphfit
