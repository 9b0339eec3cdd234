#include "data/time/series.h"

#include "core/fail.h"
#include "core/tensors.h"
#include "core/text.h"
#include "data/columns/columns.h"
#include "data/readers/readers.h"
#include "data/splits/split_rules.h"
#include "data/time/time_order.h"

namespace graphfit {
namespace {

/// Carries them past the loss of the table's own columns.
constexpr const char* times_of_steps = "graphfit.times_of_steps";

/// The columns of a table that are series, each float32 [1, steps].
TimeSeries columns_as_series(const Dataset& table, const DataOptions& options) {
  if (table.is_collection || table.graph.num_edges() > 0) {
    fail("{}: has no series. Give a table with a row for each step in time, and name its graph in data.adjacency.",
         table.name);
  }
  const std::vector<const Column*> times = time_columns(table, options.time);
  check_time_order(table, times);
  TimeSeries series;
  const std::string split_by = options.split ? options.split->time.value_or("") : "";
  if (const Column* column = split_by.empty() ? nullptr : table.find(Level::node, split_by))
    series.times = starts_and_times(table, *column, at::zeros({table.graph.num_nodes()}, at::kInt), options);
  for (const Column& column : table.columns) {
    if (std::ranges::count(times, &column) > 0 || is_named(column, split_by) || is_among(column.name, options.exclude))
      continue;
    if (is_named(column, "split")) {
      series.own_split = stored_split(table, column);
    } else if (column.type == ColumnType::numeric) {
      if (column.name.find('.') != std::string::npos && parse_real(column.name))
        warn(fmt::format("{}: its header holds decimal numbers. If the table has no header, add one.", table.name));
      series.names.push_back(column.name);
      series.values.push_back(checked_floats(table, column, table.values(column), 1).view({1, -1}));
    } else {
      warn(fmt::format("column \"{}\" is not numeric, so it is no series and is left out.", column.name));
    }
  }
  if (series.names.empty()) fail("{}: has no numeric column to forecast.", table.name);
  return series;
}

}  // namespace

const std::string& TimeSeries::find(const std::string& name, std::string_view key) const {
  auto found = std::ranges::find(names, name);
  if (found == names.end()) found = std::ranges::find(names, lower_case(name), lower_case);
  if (found == names.end() && std::ranges::count(statics.node_ids, name) > 0)
    fail("{}: \"{}\" is a node here, and a model on a graph forecasts all nodes. Remove the key, or data.adjacency.",
         key, name);
  if (found == names.end()) fail("{}: {} has no series \"{}\". {}", key, statics.name, name, suggest(name, names));
  return *found;
}

Tensor TimeSeries::channels(const std::vector<std::string>& chosen) const {
  std::vector<Tensor> columns;
  columns.reserve(chosen.size());
  for (const std::string& name : chosen)
    columns.push_back(values[&find(name, "the run's schema") - names.data()].flatten());
  return at::stack(columns, 1);
}

TimeSeries as_series(const Dataset& dataset, const DataOptions& options) {
  TimeSeries series{dataset, {}, {}, {}};
  std::erase_if(series.statics.columns, [&](const Column& column) {
    const Tensor values = dataset.values(column);
    if (column.name == times_of_steps) series.times = values.flatten();
    if (column.name == times_of_steps || is_among(column.name, options.exclude)) return true;
    if (column.level != Level::node || column.type != ColumnType::numeric || values.size(1) == 1) return false;
    series.names.push_back(column.name);
    series.values.push_back(checked_floats(dataset, column, values, values.size(1)));
    if (values.size(1) == series.steps()) return true;
    fail("{}: the series \"{}\" and \"{}\" differ in length.", dataset.name, series.names[0], column.name);
  });
  if (dataset.is_collection)
    fail("task: forecasting needs one graph, but {} has {}.", dataset.name, dataset.graph.num_graphs());
  if (!series.names.empty()) return series;

  series = columns_as_series(dataset, options);
  series.statics = DatasetBuilder().build(at::empty({0}, at::kInt), at::empty({0}, at::kInt), 1);
  series.statics.name = dataset.name;
  return series;
}

Dataset series_on_graph(const Dataset& table, const DataOptions& options) {
  if (table.graph.num_edges() > 0) fail("{}: has edges of its own, so set data.adjacency to null.", table.name);
  TimeSeries series = columns_as_series(table, options);
  if (const std::vector<std::string>& order = options.series_order; std::ranges::is_permutation(order, series.names)) {
    series.values = series.channels(order).t().contiguous().split(1);
    series.names = order;
  }
  if (options.series_order.empty()) check_named_columns(table, options);
  DatasetBuilder builder;
  if (series.times.defined()) {
    builder.add_numeric(Level::graph, times_of_steps, series.times.unsqueeze(0));
  } else if (series.own_split.defined()) {
    warn("with data.adjacency, the table's split column is not used. Set data.split.");
  }
  builder.add_numeric(Level::node, "series", at::cat(series.values));
  const Tensor ends = read_adjacency(options.adjacency, series.names, builder, options.encoding);
  Dataset dataset = std::move(builder).build(ends[0], ends[1], std::ssize(series.names));
  dataset.name = table.name;
  dataset.format = table.format;
  dataset.node_ids = series.names;
  return dataset;
}

}  // namespace graphfit
