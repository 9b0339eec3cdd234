#include "app/row_names.h"

#include "core/tensors.h"
#include "core/text.h"
#include "data/columns/sides.h"
#include "data/related/related_data.h"

namespace graphfit {
namespace {

/// The dataset's node or graph for each row; for edges, both ends.
using RowNumbers = std::shared_ptr<const std::vector<int64_t>>;

auto category_of_node(const Dataset& dataset, const Column& column, const RowNumbers& rows) {
  return [rows, names = column.categories, codes = to_vector<int32_t>(dataset.values(column))](int64_t row) {
    const int32_t code = codes[(*rows)[row]];
    return code < 0 ? "" : names[code];
  };
}

}  // namespace

RowNames::RowNames(Dataset dataset, const Unlabelled& input) {
  const RowNumbers rows = std::make_shared<std::vector<int64_t>>(to_vector<int64_t>(input.rows));
  const auto ids = std::make_shared<Dataset>();
  ids->node_ids = std::move(dataset.node_ids);
  ids->graph_ids = std::move(dataset.graph_ids);
  const Level level = input.level == Level::graph ? Level::graph : Level::node;
  const Cell id = [rows, ids, level](int64_t i) { return ids->id(level, (*rows)[i]); };
  const int64_t each = input.level == Level::edge && !input.are_steps ? 2 : 1;
  count_ = std::ssize(*rows) / each;
  id_ = id;

  if (dataset.related) {
    const RelatedData::Questions& questions = dataset.related->questions;
    std::vector<int64_t> own(rows->size());
    std::ranges::transform(*rows, own.begin(), [&](int64_t question) { return questions.row(question); });
    id_ = [own = std::move(own), keys = dataset.related->tables.at(questions.table).keys](int64_t row) {
      return keys.name(own[row]);
    };
    if (!dataset.id_column.empty() && lower_case(dataset.id_column) != "id")
      context_.emplace_back(dataset.id_column, id_);
    if (!input.times.utc.defined()) return;
    context_.emplace_back(
        "time", [clock = dataset.related->clock(), times = to_vector<double>(input.times.utc.take(input.rows))](
                    int64_t row) { return clock.spelt(times[row]); });
    return;
  }
  if (input.are_steps) {
    if (level == Level::graph) id_ = [](int64_t /*row*/) { return "0"; };  // a table's ids would be its steps
    context_.emplace_back(
        "step", [horizon = input.data.shape.horizon](int64_t row) { return std::to_string(row % horizon + 1); });
    return;
  }
  if (dataset.is_collection && input.level != Level::graph) {
    context_.emplace_back("graph", [rows, ids, each, graphs = to_vector<int64_t>(dataset.graph.node_graphs())](
                                       int64_t row) { return ids->id(Level::graph, graphs[(*rows)[each * row]]); });
  }
  if (input.level == Level::node) {
    if (!dataset.id_column.empty() && lower_case(dataset.id_column) != "id")
      context_.emplace_back(dataset.id_column, id);
    const Column* sides = dataset.find(Level::node, side_column);
    if (sides != nullptr && sides->categories == std::vector<std::string>{"source", "target"})
      context_.emplace_back(side_column, category_of_node(dataset, *sides, rows));
    // igraph and others number their nodes, and keep the names apart.
    const Column* names = dataset.find(Level::node, "name");
    if (names != nullptr && std::ssize(names->categories) == dataset.graph.num_nodes())
      context_.emplace_back("name", category_of_node(dataset, *names, rows));
  }
  if (input.level != Level::edge) return;
  id_ = [id](int64_t row) { return id(2 * row) + '>' + id(2 * row + 1); };
  if (input.edges.defined() && !dataset.edge_ids.empty() && dataset.edge_places.numel() == dataset.graph.num_edges()) {
    id_ = [own = std::move(dataset.edge_ids), places = to_vector<int64_t>(dataset.edge_places.take(input.edges))](
              int64_t row) { return own[places[row] / 2]; };
  }
  context_.emplace_back("source", [id](int64_t row) { return id(2 * row); });
  context_.emplace_back("target", [id](int64_t row) { return id(2 * row + 1); });
}

Predictions RowNames::of_rows(int64_t first, int64_t end) const {
  const auto cells_of = [&](const Cell& cell) {
    std::vector<std::string> cells;
    for (int64_t row = first; row < end; ++row) cells.push_back(cell(row));
    return cells;
  };
  Predictions named;
  named.ids = cells_of(id_);
  for (const auto& [name, cell] : context_) named.context.push_back({name, cells_of(cell)});
  return named;
}

}  // namespace graphfit
