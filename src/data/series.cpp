#include "data/series.h"

#include "core/fail.h"
#include "core/tensors.h"
#include "core/text.h"
#include "data/columns.h"
#include "data/readers/readers.h"
#include "data/split.h"

namespace graphfit {
namespace {

bool is_time(const Column& column) {
  return std::ranges::any_of(std::array{"time", "t", "date", "datetime", "timestamp", "step"},
                             [&](const char* name) { return is_named(column, name); });
}

/// Numbers and dates that start with their year sort as they run. Other spellings are taken on trust.
void check_time_order(const Dataset& table, const Column& column) {
  const auto starts_with_year = [](const std::string& date) {
    return date.size() >= 10 && parse_integer(date.substr(0, 4)) && date[4] == '-' && date[7] == '-';
  };
  if (!std::ranges::all_of(column.categories, starts_with_year)) return;
  const Tensor back = at::diff(table.values(column).flatten()).le(0).nonzero();
  if (back.numel() == 0) return;
  fail("{}: column \"{}\" does not rise at data row {}. A series needs one row for each step, oldest first.",
       table.name, column.name, back[0].item<int64_t>() + 2);
}

/// The columns of a table that are series, each float32 [1, steps].
TimeSeries columns_as_series(const Dataset& table) {
  if (table.is_collection || table.graph.num_edges() > 0) {
    fail("{}: has no series. Give a table with a row for each step in time, and name its graph in data.adjacency.",
         table.name);
  }
  TimeSeries series;
  for (const Column& column : table.columns) {
    if (is_time(column)) {
      check_time_order(table, column);
    } else if (is_named(column, "split")) {
      series.own_split = stored_split(table, column);
    } else if (column.type == ColumnType::numeric) {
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

TimeSeries as_series(const Dataset& dataset) {
  TimeSeries series{dataset, {}, {}, {}};
  std::erase_if(series.statics.columns, [&](const Column& column) {
    const Tensor values = dataset.values(column);
    if (column.level != Level::node || column.type != ColumnType::numeric || values.size(1) == 1) return false;
    series.names.push_back(column.name);
    series.values.push_back(checked_floats(dataset, column, values, values.size(1)));
    if (values.size(1) == series.steps()) return true;
    fail("{}: the series \"{}\" and \"{}\" differ in length.", dataset.name, series.names[0], column.name);
  });
  if (dataset.is_collection)
    fail("task: forecasting needs one graph, but {} has {}.", dataset.name, dataset.graph.num_graphs());
  if (!series.names.empty()) return series;

  series = columns_as_series(dataset);
  series.statics = DatasetBuilder().build(at::empty({0}, at::kInt), at::empty({0}, at::kInt), 1);
  series.statics.name = dataset.name;
  return series;
}

Dataset series_on_graph(const Dataset& table, const std::filesystem::path& adjacency) {
  const TimeSeries series = columns_as_series(table);
  if (series.own_split.defined()) warn("with data.adjacency, the table's split column is not used. Set data.split.");
  DatasetBuilder builder;
  builder.add_numeric(Level::node, "series", at::cat(series.values));
  const Tensor ends = read_adjacency(adjacency, series.names, builder);
  Dataset dataset = std::move(builder).build(ends[0], ends[1], std::ssize(series.names));
  dataset.name = table.name;
  dataset.format = table.format;
  dataset.node_ids = series.names;
  return dataset;
}

}  // namespace graphfit
