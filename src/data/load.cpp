#include "data/load.h"

#include "core/fail.h"
#include "data/catalogue/catalogue.h"
#include "data/columns/categories.h"
#include "data/interactions/interactions.h"
#include "data/readers/readers.h"
#include "data/related/timed_edges.h"
#include "data/time/series.h"

namespace graphfit {
namespace {

void add_id_column(Dataset& dataset) {
  std::vector<std::string> ids(dataset.graph.num_nodes());
  for (int64_t node = 0; node < std::ssize(ids); ++node) ids[node] = dataset.id(Level::node, node);
  Categories found = categorize_texts(std::ssize(ids), [&](int64_t node) -> std::string_view { return ids[node]; });
  Attributes attributes = dataset.graph.attributes();
  attributes.node["id"] = found.codes;
  dataset.graph = dataset.graph.with_attributes(std::move(attributes));
  dataset.columns.push_back({"id", Level::node, ColumnType::categorical, std::move(found.names)});
}

Dataset read_or_generate(const DataOptions& options, bool keeps_sparse) {
  if (!options.adjacency.empty()) {
    DataOptions of_table = options;
    of_table.adjacency.clear();
    return series_on_graph(read_or_generate(of_table, /*keeps_sparse=*/false), options);
  }
  if (!options.generate) {
    ReadOptions reading = read_options(options);
    reading.keeps_sparse = keeps_sparse;
    const bool is_own = !options.held && !options.format && !options.path.empty();
    if (is_own && holds_interactions(options.path, reading)) return read_interactions(options.path, reading);
    if (options.edges && options.edges->time && reading.interactions == Interactions::none && !options.asks_about_links)
      return read_timed_edges(options);
    if (options.held) return options.held(reading);
    if (options.path.empty() && options.in_memory)
      fail("this job's data was in the memory of a program, and has no path. Name the data: as DATA, or in data.path.");
    if (options.path.empty() && options.name) return read_published(find_published(*options.name), reading);
    if (options.path.empty()) fail("data.path is empty. Name a file or a folder.");
    return read_dataset(options.path, reading, options.format ? std::vector{*options.format} : options.readers);
  }
  Dataset dataset = options.generate->make()->generate();
  dataset.name = "the generated data";
  dataset.format = options.generate->name();
  return dataset;
}

Dataset load(const DataOptions& options, bool keeps_sparse) {
  Dataset dataset = read_or_generate(options, keeps_sparse);
  if (!dataset.related && options.features && std::ranges::count(*options.features, "id") > 0 &&
      dataset.find(Level::node, "id") == nullptr)
    add_id_column(dataset);
  return dataset;
}

}  // namespace

ReadOptions read_options(const DataOptions& options) {
  ReadOptions reading{options.types,
                      options.repair,
                      options.nodes,
                      options.edges,
                      options.labels,
                      options.bipartite,
                      options.exclude,
                      options.missing,
                      options.encoding,
                      options.has_plain_tables,
                      false,
                      options.tables,
                      options.examples,
                      options.dates,
                      options.ranking.interactions};
  if (!options.split) return reading;
  reading.split_files = options.split->files;
  for (const auto& column : {options.split->time, options.split->group}) {
    if (column) reading.split_columns.push_back(*column);
  }
  return reading;
}

Dataset load_dataset(const DataOptions& options) { return load(options, /*keeps_sparse=*/false); }

Dataset load_lean_dataset(const DataOptions& options) { return load(options, /*keeps_sparse=*/true); }

}  // namespace graphfit
