#include "app/pairs_file.h"

#include <unordered_map>

#include "core/fail.h"
#include "core/tensors.h"
#include "core/text.h"
#include "data/columns/sides.h"
#include "data/tables/join.h"
#include "io/parquet_files.h"

namespace graphfit {

Tensor read_pairs(const std::filesystem::path& path, const Dataset& dataset, const DataOptions& options) {
  const Table table = read_table(path, options.encoding);
  const TableOptions named = options.edges.value_or(TableOptions());
  std::optional<EndColumns> columns = usual_ends(table);
  if (named.source && named.target && table.find(*named.source) && table.find(*named.target))
    columns = {*table.find(*named.source), *table.find(*named.target)};
  if (!columns) columns = {table.require("source"), table.require("target")};
  if (options.asks_about_links && table.find(named.time.value_or(""))) {
    warn(fmt::format("{}: its column \"{}\" is not read. All pairs are asked at one time, which --at sets.",
                     table.name(), named.time.value_or("")));
  }
  // The two sides of a bipartite graph may share ids.
  const Tensor sides = sides_of(dataset, options.bipartite);
  // So may the graphs of a collection.
  const std::optional<size_t> graph = dataset.is_collection ? std::optional(table.require("graph")) : std::nullopt;
  const Tensor graphs = graph ? dataset.graph.node_graphs() : Tensor();
  const auto prefix = [&](int64_t node) {
    return graph ? dataset.id(Level::graph, index_at(graphs, node)) + '\n' : "";
  };
  std::array<std::unordered_map<std::string, int64_t>, 2> node_of;
  for (int64_t node = 0; node < dataset.graph.num_nodes(); ++node)
    node_of.at(sides.defined() && elements<const int32_t>(sides)[node] == 1 ? 1 : 0)
        .emplace(prefix(node) + dataset.id(Level::node, node), node);
  std::vector<int64_t> ends;
  for (int64_t row = 0; row < table.rows(); ++row) {
    for (const size_t side : {0, 1}) {
      const size_t column = columns->at(side);
      const std::string id = (graph ? std::string(table.cell(row, *graph)) + '\n' : "").append(table.cell(row, column));
      const auto& own = node_of.at(options.bipartite == true || node_of.at(side).contains(id) ? side : 1 - side);
      const auto found = own.find(id);
      if (found == own.end())
        fail("{}: names the node {}, which {} does not have.", table.place(row), excerpt(table.cell(row, column)),
             dataset.name);
      ends.push_back(found->second);
    }
  }
  return to_tensor(ends).view({table.rows(), 2});
}

}  // namespace graphfit
