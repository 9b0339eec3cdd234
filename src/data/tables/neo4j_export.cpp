#include "data/columns/columns.h"
#include "data/tables/join.h"

namespace graphfit {
namespace {

/// The rows of edges or of nodes, with the columns that any of them fills.
Table rows_of_one_kind(const Table& all, size_t start, bool are_edges) {
  const std::map<std::string, std::string> usual{
      {"_id", "id"}, {"_labels", "label"}, {"_start", "source"}, {"_end", "target"}, {"_type", "type"}};
  std::vector<int64_t> rows;
  for (int64_t row = 0; row < all.rows(); ++row) {
    if (all.cell(row, start).empty() != are_edges) rows.push_back(row);
  }
  std::vector<size_t> columns;
  std::vector<std::string> header;
  for (size_t column = 0; column < all.header().size(); ++column) {
    if (std::ranges::all_of(rows, [&](int64_t row) { return all.cell(row, column).empty(); })) continue;
    const std::string& name = all.header()[column];
    const bool is_taken = are_edges ? is_among(name, {"source", "target", "type"}) : is_among(name, {"id", "label"});
    columns.push_back(column);
    header.push_back(usual.contains(name) ? usual.at(name) : is_taken ? name + "_attribute" : name);
  }
  Table own(all.name(), header);
  for (const int64_t row : rows) {
    for (const size_t column : columns) {
      const std::string_view cell = all.cell(row, column);
      own.add_cell(cell.substr(all.header()[column] == "_labels" && cell.starts_with(':') ? 1 : 0));
    }
    own.end_row(all.line(row));
  }
  return own;
}

}  // namespace

bool split_neo4j_export(GraphTables& tables) {
  const std::optional<size_t> start = tables.nodes->find("_start");
  if (!start || !tables.nodes->find("_end") || !tables.nodes->find("_id")) return false;
  if (Table edges = rows_of_one_kind(*tables.nodes, *start, true); edges.rows() > 0) tables.edges = std::move(edges);
  tables.nodes = rows_of_one_kind(*tables.nodes, *start, false);
  tables.id.reset();
  return true;
}

}  // namespace graphfit
