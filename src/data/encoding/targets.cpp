#include "data/encoding/targets.h"

#include "core/fail.h"
#include "core/statistics.h"
#include "core/tensors.h"
#include "core/text.h"
#include "data/columns/columns.h"

namespace graphfit {

const Column& find_target(const Dataset& dataset, const std::string& name, Level level, std::string_view family) {
  if (level == Level::graph && !dataset.is_collection) {
    if (family.empty())
      fail("task: needs many graphs, but {} is one. Add a graph column and graphs.csv.", dataset.name);
    fail("task: graph{0} needs many graphs, but {1} is one. Use node{0}, or add a graph column and graphs.csv.", family,
         dataset.name);
  }
  if (const Column* column = dataset.find(level, name)) return *column;
  std::string hint = suggest(name, column_names(dataset, level));
  for (const Level other : {Level::edge, Level::node, Level::graph}) {
    if (dataset.find(other, name) == nullptr) continue;
    hint = fmt::format("It has that column for {}s", name_of(other)) +
           (family.empty() ? "." : fmt::format("; did you mean the task {}{}?", name_of(other), family));
  }
  fail("data.target: {} has no {} column \"{}\". {}", dataset.name, name_of(level), name, hint);
}

std::vector<Schema::Feature> number_targets(const Dataset& dataset, const DataOptions& options, Level level,
                                            std::string_view family, ColumnType type) {
  std::vector<Schema::Feature> targets;
  for (const std::string& name : options.target) {
    const Column& column = find_target(dataset, name, level, family);
    if (type == ColumnType::numeric &&
        !std::ranges::all_of(column.categories, [](const std::string& text) { return parse_real(text).has_value(); })) {
      fail(
          "data.target: column \"{}\" holds words, such as {}, and {} needs numbers. Name another column, or "
          "use {}_classification.",
          column.name, excerpt(column.categories.back()), family.empty() ? "this task" : family.substr(1),
          name_of(column.level));
    }
    // Only the number of means matters until they are fitted.
    targets.push_back({{column.name, column.level, type},
                       std::vector<double>(column.type == ColumnType::numeric ? dataset.values(column).size(1) : 1)});
  }
  return targets;
}

Tensor read_targets(const Dataset& dataset, const Schema& schema, Tensor (*read)(const Dataset&, const Column&)) {
  std::vector<Tensor> columns;
  for (const Schema::Feature& target : schema.targets) {
    const Column& column = require_column(dataset, target.column);
    columns.push_back(checked_floats(dataset, column, read(dataset, column), std::ssize(target.means)));
  }
  return at::cat(columns, 1);
}

std::vector<double> fit_means(Schema& schema, const Tensor& targets, const Tensor& is_training) {
  const std::vector<ColumnStatistics> columns = column_statistics(targets, is_training);
  std::vector<double> deviations;
  for (Schema::Feature& target : schema.targets) {
    for (double& mean : target.means) {
      const ColumnStatistics& column = columns.at(deviations.size());
      if (column.count == 0 && (is_training & is_labelled(targets)).any().item<bool>())
        warn(fmt::format(
            "the target \"{}\" has a column with no value in the training split, so that output learns nothing.",
            target.column.name));
      mean = column.mean;
      deviations.push_back(column.deviation());
    }
  }
  return deviations;
}

bool means_unlabelled(const std::string& name) {
  return is_among(name, {"unknown", "unlabeled", "unlabelled", "missing", "undefined", "n/a", "?", "-"});
}

Tensor is_labelled(const Tensor& targets) {
  return targets.is_floating_point() ? ~targets.isnan().all(1) : targets.ge(0);
}

std::vector<std::string> target_names(const Schema& schema, std::string_view prefix) {
  std::vector<std::string> names;
  for (const Schema::Feature& target : schema.targets) {
    for (size_t i = 0; i < target.means.size(); ++i)
      names.push_back(
          fmt::format("{}{}{}", prefix, target.column.name, target.means.size() == 1 ? "" : fmt::format("_{}", i)));
  }
  return names;
}

}  // namespace graphfit
