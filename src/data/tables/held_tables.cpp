#include "data/tables/held_tables.h"

#include "core/fail.h"

namespace graphfit {
namespace {

/// A run that had to name a column also serves for a table in which that has its usual name.
std::optional<size_t> named_or_usual(const Table& table, const std::optional<std::string>& name, std::string_view key,
                                     std::optional<size_t> usual) {
  return name && (table.find(*name) || !usual) ? std::optional(named_column(table, *name, key)) : usual;
}

EndColumns ends_in(const Table& edges, const TableOptions& named) {
  std::optional<EndColumns> usual = usual_ends(edges);
  if (!usual && edges.header().size() == 2) usual = {0, 1};
  const auto end = [&](size_t side) { return usual ? std::optional(usual->at(side)) : std::nullopt; };
  const std::optional<size_t> source = named_or_usual(edges, named.source, "source", end(0));
  const std::optional<size_t> target = named_or_usual(edges, named.target, "target", end(1));
  if (!source || !target || source == target) {
    fail("{}: has no columns \"source\" and \"target\", but {}. Name two, as source and target.", edges.name(),
         fmt::join(edges.header(), ", "));
  }
  return {*source, *target};
}

}  // namespace

Dataset join_held_tables(GraphTables tables, const ReadOptions& options) {
  if (options.labels) fail("data.labels: names a file, but the data is in memory. Join the labels to the nodes there.");
  if (tables.edges) tables.ends = ends_in(*tables.edges, options.edges.value_or(TableOptions()));
  const std::optional<std::string> id = options.nodes.value_or(TableOptions()).id;
  if (const std::optional<Table>& nodes = tables.nodes) {
    tables.id = named_or_usual(*nodes, id, "id", usual_id_column(*nodes, tables.edges.has_value()));
    if (tables.edges && !tables.id) {
      fail("{}: has no column \"id\", but {}. Name the one that the edges refer to, as id.", nodes->name(),
           fmt::join(nodes->header(), ", "));
    }
  }
  Dataset dataset = join_tables(tables, options);
  dataset.format = held_format;
  if (id && tables.nodes && tables.id) dataset.id_column = tables.nodes->header()[*tables.id];
  return dataset;
}

}  // namespace graphfit
