#pragma once

#include <set>

#include "support/checks.h"
#include "support/files.h"

namespace graphfit::test {

inline Dataset read_one(const std::string& name, const std::string& text, const ReadOptions& options = {}) {
  return read_dataset(Scratch().write(name, text), options);
}

inline std::string error_in(const std::string& name, const std::string& text) {
  return error_of([&] { read_one(name, text); });
}

inline std::string cell_of(const Dataset& dataset, const Column& column, int64_t row) {
  const Tensor values = dataset.values(column)[row];
  if (column.type == ColumnType::numeric)
    return fmt::to_string(fmt::join(values_of(values.to(at::kFloat).flatten()), ","));
  return values.item<int32_t>() < 0 ? "" : column.categories[values.item<int32_t>()];
}

/// Each node as "id key=value ...", and each edge as "source>target key=value ...".
inline std::multiset<std::string> contents(const Dataset& dataset) {
  std::multiset<std::string> lines;
  const auto sources = to_vector<int64_t>(dataset.graph.incoming().indices);
  const auto targets = to_vector<int64_t>(dataset.graph.edge_targets());
  for (const Level level : {Level::node, Level::edge}) {
    for (int64_t row = 0; row < dataset.graph.count(level); ++row) {
      std::set<std::string> cells;
      for (const Column& column : dataset.columns) {
        if (column.level == level) cells.insert(" " + column.name + "=" + cell_of(dataset, column, row));
      }
      const auto id = [&](int64_t node) { return dataset.id(Level::node, node); };
      lines.insert(fmt::format("{}{}", level == Level::node ? id(row) : id(sources[row]) + ">" + id(targets[row]),
                               fmt::join(cells, "")));
    }
  }
  return lines;
}

using ::testing::UnorderedElementsAre;

}  // namespace graphfit::test
