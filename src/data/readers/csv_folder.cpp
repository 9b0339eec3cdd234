// Joins the tables of nodes, edges and graphs by their ids. A node's id need only be unique within its graph.

#include <unordered_map>

#include "core/fail.h"
#include "core/tensors.h"
#include "core/text.h"
#include "data/readers/csv_columns.h"
#include "data/readers/readers.h"
#include "io/file_set.h"

namespace graphfit {
namespace {

using IdIndex = std::unordered_map<std::string_view, int64_t>;

bool is_single_table(const std::filesystem::path& path) {
  const std::string name = without_compression_suffix(lower_case(path.filename().string()));
  return !std::filesystem::is_directory(path) && (name.ends_with(".csv") || name.ends_with(".tsv"));
}

std::vector<int64_t> rows_in_order(const CsvTable& table) {
  std::vector<int64_t> order(table.rows());
  std::iota(order.begin(), order.end(), 0);
  return order;
}

std::string_view id_cell(const CsvTable& table, int64_t row, size_t column) {
  const std::string_view id = table.cell(row, column);
  if (id.empty()) fail("{}: \"{}\" is blank. Fill it in, or remove the row.", table.place(row), table.header()[column]);
  return id;
}

/// The tables must outlive it, since its indices view their text.
class CsvJoin {
 public:
  explicit CsvJoin(const ColumnTypes& types) : types_(types) {}

  void add_graphs(const CsvTable& table) {
    const size_t id = table.find("graph") || !table.find("id") ? table.require("graph") : table.require("id");
    for (int64_t row = 0; row < table.rows(); ++row) {
      const auto [entry, is_new] = graphs_.try_emplace(id_cell(table, row, id), row);
      if (!is_new)
        fail("{}: graph {} is already on {}.", table.place(row), excerpt(entry->first), table.place(entry->second));
      graph_ids_.emplace_back(entry->first);
    }
    add_csv_columns(builder_, table, Level::graph, rows_in_order(table), {id, table.find("id")}, types_);
    graph_table_ = table.name();
  }

  void add_nodes(const CsvTable& table, bool needs_ids) {
    const auto graph = graph_table_.empty() ? table.find("graph") : table.require("graph");
    const auto id = needs_ids ? table.require("id") : table.find("id");
    is_collection_ = graph.has_value();
    std::vector<int64_t> node_graphs(table.rows());
    for (int64_t row = 0; graph && row < table.rows(); ++row) {
      const std::string_view name = id_cell(table, row, *graph);
      if (graph_table_.empty() && graphs_.try_emplace(name, graphs_.size()).second) graph_ids_.emplace_back(name);
      node_graphs[row] = graph_at(table, row, *graph);
    }
    std::vector<int64_t> order = rows_in_order(table);
    std::ranges::stable_sort(order, {}, [&](int64_t row) { return node_graphs[row]; });

    nodes_.resize(is_collection_ ? graphs_.size() : 1);
    graph_offsets_.assign(nodes_.size() + 1, 0);
    for (const int64_t row : order) {
      ++graph_offsets_[node_graphs[row] + 1];
      if (!id) continue;
      const auto [entry, is_new] = nodes_[node_graphs[row]].try_emplace(id_cell(table, row, *id), node_ids_.size());
      if (!is_new)
        fail("{}: node {} is already on {}.", table.place(row), excerpt(entry->first),
             table.place(order[entry->second]));
      node_ids_.emplace_back(entry->first);
    }
    std::partial_sum(graph_offsets_.begin(), graph_offsets_.end(), graph_offsets_.begin());
    add_csv_columns(builder_, table, Level::node, order, {id, graph}, types_);
  }

  void add_edges(const CsvTable& table) {
    const size_t source = table.require("source");
    const size_t target = table.require("target");
    const auto graph = is_collection_ ? std::optional(table.require("graph")) : std::nullopt;
    for (int64_t row = 0; row < table.rows(); ++row) {
      const int64_t member = graph ? graph_at(table, row, *graph) : 0;
      for (const auto& [column, ends] : {std::pair(source, &sources_), std::pair(target, &targets_)}) {
        const auto node = nodes_[member].find(id_cell(table, row, column));
        if (node == nodes_[member].end()) {
          fail("{}: the edge {} > {} names the node {}, which {} does not have. Add the node, or remove the edge.",
               table.place(row), table.cell(row, source), table.cell(row, target), excerpt(table.cell(row, column)),
               graph ? "graph " + graph_ids_[member] : "the node table");
        }
        ends->push_back(node->second);
      }
    }
    add_csv_columns(builder_, table, Level::edge, rows_in_order(table), {source, target, graph, table.find("id")},
                    types_);
  }

  Dataset build() && {
    Dataset dataset = std::move(builder_).build(to_tensor(sources_), to_tensor(targets_), graph_offsets_.back(),
                                                is_collection_ ? to_tensor(graph_offsets_) : Tensor());
    dataset.node_ids = std::move(node_ids_);
    dataset.graph_ids = std::move(graph_ids_);
    return dataset;
  }

 private:
  int64_t graph_at(const CsvTable& table, int64_t row, size_t column) const {
    const auto found = graphs_.find(id_cell(table, row, column));
    if (found == graphs_.end()) {
      fail("{}: names the graph {}, which {} does not have.", table.place(row), excerpt(table.cell(row, column)),
           graph_table_.empty() ? "the node table" : graph_table_);
    }
    return found->second;
  }

  const ColumnTypes& types_;
  DatasetBuilder builder_;
  bool is_collection_ = false;
  std::string graph_table_;  // its name, if there is one
  IdIndex graphs_;
  std::vector<IdIndex> nodes_;  // of each graph
  std::vector<std::string> graph_ids_;
  std::vector<std::string> node_ids_;
  std::vector<int64_t> graph_offsets_;
  std::vector<int64_t> sources_;
  std::vector<int64_t> targets_;
};

}  // namespace

bool CsvReader::recognizes(const std::filesystem::path& path) const {
  if (is_single_table(path)) return true;
  const FileSet files(path);
  return files.has("nodes.csv") || files.has("edges.csv");
}

Dataset CsvReader::read(const std::filesystem::path& path, const ColumnTypes& types) const {
  CsvJoin join(types);
  if (!std::filesystem::is_directory(path) && !archive_members(path)) {
    const CsvTable table(decompressed(open_file(path)));
    if (std::filesystem::exists(path.parent_path() / "edges.csv") || (table.find("source") && table.find("target"))) {
      warn(fmt::format(
          "{}: a single table is read as nodes with no edges. For a graph, name a folder with nodes.csv and edges.csv.",
          path.string()));
    }
    join.add_nodes(table, /*needs_ids=*/false);
    return std::move(join).build();
  }
  const FileSet files(path);
  std::optional<CsvTable> graphs;
  if (files.has("graphs.csv")) join.add_graphs(graphs.emplace(files.open("graphs.csv")));
  const CsvTable nodes(files.open("nodes.csv"));
  join.add_nodes(nodes, /*needs_ids=*/files.has("edges.csv"));
  if (files.has("edges.csv")) {
    join.add_edges(CsvTable(files.open("edges.csv")));
  } else {
    warn(fmt::format("{}: has no edges.csv, so the data has no edges.", path.string()));
  }
  return std::move(join).build();
}

}  // namespace graphfit
