#include <ATen/ATen.h>

#include "core/fail.h"
#include "core/text.h"
#include "core/unicode.h"
#include "data/columns/text_index.h"
#include "data/tables/column_types.h"
#include "data/tables/join.h"

namespace graphfit {
namespace {

/// For each node, its row of the table, or -1.
std::vector<int64_t> rows_of_nodes(const Dataset& dataset, const Table& labels, size_t id, const Repairs& repair) {
  std::vector<std::string> ids(dataset.graph.num_nodes());
  TextIndex index;
  for (int64_t node = 0; node < std::ssize(ids); ++node) {
    ids[node] = composed(trim(dataset.id(Level::node, node)));
    if (!index.add(ids[node], node).second)
      fail("data.labels: several nodes have the id {}, so the table cannot be joined. Name it in data.nodes.",
           excerpt(ids[node]));
  }
  std::vector<int64_t> rows(ids.size(), -1);
  int64_t dropped = 0;
  for (int64_t row = 0; row < labels.rows(); ++row) {
    const std::string own = composed(trim(labels.cell(row, id)));
    const int64_t node = index.find(own) >= 0 ? index.find(own) : index.find(other_spelling(own));
    if (node < 0 && repair.unknown_nodes != Repairs::UnknownNodes::drop) {
      fail(
          "{}: names the node {}, which the data does not have. Check data.labels.id, or set data.repair.unknown_nodes "
          "to drop.",
          labels.place(row), excerpt(own));
    }
    if (node >= 0 && rows[node] >= 0 && repair.duplicate_ids == Repairs::DuplicateIds::error) {
      fail("{}: node {} is already on {}. Remove one, or set data.repair.duplicate_ids to drop, which keeps the first.",
           labels.place(row), excerpt(own), labels.place(rows[node]));
    }
    if (node >= 0 && rows[node] < 0) {
      rows[node] = row;
    } else {
      ++dropped;
    }
  }
  if (dropped > 0)
    warn(fmt::format("{}: dropping {} with an unknown or repeated id.", labels.name(), counted(dropped, "row")));
  return rows;
}

}  // namespace

void join_labels(Dataset& dataset, const Table& labels, size_t id, const ReadOptions& options) {
  if (dataset.is_collection)
    fail(
        "data.labels: joins the nodes of one graph, but the data has several. Put the columns in nodes.csv or "
        "graphs.csv.");
  DatasetBuilder builder;
  add_table_columns(builder, labels, Level::node, rows_of_nodes(dataset, labels, id, options.repair), {id}, options);
  const Dataset added =
      std::move(builder).build(at::empty({0}, at::kInt), at::empty({0}, at::kInt), dataset.graph.num_nodes());
  Attributes attributes = dataset.graph.attributes();
  for (const Column& column : added.columns) {
    if (dataset.find(Level::node, column.name) != nullptr)
      fail("{}: has the column \"{}\", which the nodes have already. Rename one.", labels.header_place(), column.name);
    attributes.node[column.name] = added.values(column);
    dataset.columns.push_back(column);
  }
  dataset.graph = dataset.graph.with_attributes(std::move(attributes));
}

}  // namespace graphfit
