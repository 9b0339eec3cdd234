#pragma once

#include "graphfit/data/options.h"

namespace graphfit {

/// Data as forecasting sees it.
struct TimeSeries {
  Dataset statics;  ///< the graph, with the columns that do not change in time
  std::vector<std::string> names;
  std::vector<Tensor> values;  ///< float32 [nodes, steps] for each name
  Tensor own_split;            ///< int8 [steps] from a table's split column, or undefined
  Tensor times{};              ///< `starts_and_times` under `data.split.time`, or undefined

  int64_t steps() const { return values.at(0).size(1); }
  /// float32 [nodes * steps, channels]
  Tensor channels(const std::vector<std::string>& chosen) const;
  /// The name as the data spells it. `key` is the option to blame.
  const std::string& find(const std::string& name, std::string_view key) const;
};

/// The series are the numeric node columns with several numbers a row. A table that has none and no edges is one node:
/// its rows are the steps, and its numeric columns the series.
TimeSeries as_series(const Dataset& dataset, const DataOptions& options);

/// A table whose rows are steps and whose numeric columns are nodes, as a graph with the node column `series`.
/// `options.adjacency` is a square table of weights, or a list of edges between the columns' names.
Dataset series_on_graph(const Dataset& table, const DataOptions& options);

}  // namespace graphfit
