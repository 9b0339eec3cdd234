#include "app/prediction_table.h"

#include <ATen/ATen.h>

#include "core/fail.h"
#include "core/tensors.h"
#include "core/text.h"
#include "data/columns/sides.h"
#include "io/csv.h"
#include "io/numpy.h"
#include "io/output_file.h"

namespace graphfit {
namespace {

std::string csv_of(const Predictions& predictions, bool with_values) {
  const bool has_labels = with_values && !predictions.labels.empty();
  const size_t width = with_values ? predictions.columns.size() : 0;
  const Tensor values = predictions.values.contiguous();
  std::string text = has_labels ? "id,prediction" : "id";
  for (const std::string& column : std::span(predictions.columns).first(width)) text += ',' + csv_cell(column);
  for (const Predictions::TextColumn& column : predictions.context) text += ',' + csv_cell(column.name);
  for (size_t row = 0; row < predictions.ids.size(); ++row) {
    text += '\n' + csv_cell(predictions.ids[row]);
    if (has_labels) text += ',' + csv_cell(predictions.labels[row]);
    for (const float value : elements<const float>(values).subspan(row * width, width))
      text += std::isnan(value) ? "," : fmt::format(",{}", value);
    for (const Predictions::TextColumn& column : predictions.context) text += ',' + csv_cell(column.cells[row]);
  }
  return text + '\n';
}

}  // namespace

void name_rows(Predictions& predictions, const Dataset& dataset, const Unlabelled& input) {
  const auto rows = to_vector<int64_t>(input.rows);
  const auto add_context = [&](const char* name, size_t count, const std::function<std::string(size_t)>& cell) {
    auto& cells = predictions.context.emplace_back(Predictions::TextColumn{name, {}}).cells;
    for (size_t row = 0; row < count; ++row) cells.push_back(cell(row));
  };
  if (input.are_steps) {
    const auto horizon = static_cast<size_t>(input.data.shape.horizon);
    for (const int64_t node : rows) predictions.ids.push_back(dataset.id(Level::node, node));
    if (input.level == Level::graph) predictions.ids.assign(rows.size(), "0");  // a table's ids would be its steps
    return add_context("step", rows.size(), [&](size_t row) { return std::to_string(row % horizon + 1); });
  }
  const size_t each = input.level == Level::edge ? 2 : 1;
  const size_t count = rows.size() / each;
  const auto id = [&](size_t i) {
    return dataset.id(input.level == Level::graph ? Level::graph : Level::node, rows[i]);
  };
  for (size_t row = 0; row < count; ++row)
    predictions.ids.push_back(each == 1 ? id(row) : id(2 * row) + '>' + id(2 * row + 1));
  if (dataset.is_collection && input.level != Level::graph) {
    const auto graphs = to_vector<int64_t>(dataset.graph.node_graphs());
    add_context("graph", count, [&](size_t row) { return dataset.id(Level::graph, graphs[rows[each * row]]); });
  }
  if (input.level == Level::node && !dataset.id_column.empty() && lower_case(dataset.id_column) != "id")
    add_context(dataset.id_column.c_str(), count, id);
  if (const Column* sides = dataset.find(Level::node, side_column);
      input.level == Level::node && sides != nullptr &&
      sides->categories == std::vector<std::string>{"source", "target"}) {
    const auto codes = to_vector<int64_t>(dataset.values(*sides));
    add_context(side_column, count,
                [&](size_t row) { return codes[rows[row]] < 0 ? "" : sides->categories[codes[rows[row]]]; });
  }
  // igraph and others number their nodes, and keep the names apart.
  const Column* names = input.level == Level::node ? dataset.find(Level::node, "name") : nullptr;
  if (names != nullptr && std::ssize(names->categories) == dataset.graph.num_nodes()) {
    const auto codes = to_vector<int64_t>(dataset.values(*names));
    add_context("name", count,
                [&](size_t row) { return codes[rows[row]] < 0 ? "" : names->categories[codes[rows[row]]]; });
  }
  if (each == 1) return;
  if (input.edges.defined() && !dataset.edge_ids.empty() && dataset.edge_places.numel() == dataset.graph.num_edges())
    std::ranges::transform(to_vector<int64_t>(dataset.edge_places.take(input.edges)), predictions.ids.begin(),
                           [&](int64_t place) { return dataset.edge_ids[place / 2]; });
  add_context("source", count, [&](size_t row) { return id(2 * row); });
  add_context("target", count, [&](size_t row) { return id(2 * row + 1); });
}

std::string to_csv(const Predictions& predictions) { return csv_of(predictions, /*with_values=*/true); }

void Predictions::save(const std::filesystem::path& path) const {
  if (std::filesystem::is_other(path)) return append_bytes(path, to_csv(*this));  // a pipe or a device
  if (lower_case(path.extension().string()) != ".npy") return write_atomically(path, {to_csv(*this)});
  const std::filesystem::path partial = path.string() + ".partial";
  try {
    NpyWriter writer(partial, at::kFloat, {values.size(1)});
    writer.append(values);
    writer.finish();
    write_atomically(std::filesystem::path(path).replace_extension(".ids.csv"), {csv_of(*this, /*with_values=*/false)});
    std::filesystem::rename(partial, path);
  } catch (const std::exception&) {
    std::error_code absent;
    std::filesystem::remove(partial, absent);
    throw;
  }
}

}  // namespace graphfit
