#include "data/related/timed_edges.h"

#include "core/fail.h"
#include "data/readers/readers.h"
#include "data/related/read_tables.h"
#include "data/tables/table_files.h"

namespace graphfit {

Dataset read_timed_edges(const DataOptions& options) {
  constexpr const char* way_out = "List the tables under data.tables, and give that of the edges the key edge";
  if (options.held || options.labels || options.bipartite.value_or(false))
    fail("data.edges.time: is for a file of nodes and one of edges between them. {}.", way_out);
  ReadOptions reading = read_options(options);
  const TableFiles files(options.path, reading);
  const auto read = [&](TableOptions table, Level level) {
    if (table.file.empty()) table.file = files.usual_table(level).value_or("");
    if (table.file.empty()) fail("data.edges.time: needs a table of {0}s. Name it in data.{0}s.file.", name_of(level));
    return std::make_shared<Table>(files.read(table, level));
  };
  const TableOptions of_nodes = options.nodes.value_or(TableOptions());
  const TableOptions& of_edges = options.edges.value();
  const std::shared_ptr<Table> nodes = read(of_nodes, Level::node);
  const std::shared_ptr<Table> edges = read(of_edges, Level::edge);

  const std::optional<size_t> id =
      of_nodes.id ? named_column(*nodes, *of_nodes.id, "data.nodes.id") : usual_id_column(*nodes, true);
  if (!id) fail("{}: has no column \"id\". Name the one that the edges refer to in data.nodes.id.", nodes->name());
  const std::optional<EndColumns> usual = usual_ends(*edges);
  const auto end = [&](const std::optional<std::string>& given, size_t side) {
    const std::string key = side == 0 ? "data.edges.source" : "data.edges.target";
    if (!given && !usual) fail("{}: has no columns \"source\" and \"target\". Name one in {}.", edges->name(), key);
    return edges->header()[given ? named_column(*edges, *given, key) : usual->at(side)];
  };
  const std::vector ends{end(of_edges.source, 0), end(of_edges.target, 1)};
  named_column(*edges, of_edges.time.value(), "data.edges.time");

  reading.tables = {{"nodes", {.key = nodes->header()[*id]}},
                    {"edges",
                     {.links = {{ends[0], "nodes"}, {ends[1], "nodes"}},
                      .time = RelatedTable::Time{*of_edges.time},
                      .edge = ends,
                      .reverse = options.undirected}}};
  reading.examples = {.table = "nodes", .time = of_nodes.time || !options.split ? of_nodes.time : options.split->time};
  Dataset dataset = read_related(*TableSource::holding({{"nodes", nodes}, {"edges", edges}}), reading);
  dataset.name = options.path.string();
  return dataset;
}

}  // namespace graphfit
