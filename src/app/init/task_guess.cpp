#include "app/init/task_guess.h"

#include <ATen/ATen.h>

#include "app/init/draft.h"
#include "core/fail.h"
#include "core/text.h"
#include "data/columns/categories.h"
#include "data/columns/columns.h"
#include "data/columns/sides.h"
#include "data/columns/sparse_columns.h"
#include "data/time/time_order.h"

namespace graphfit {
namespace {

/// 0 if its values are no classes: too many, or too seldom the same.
int64_t count_classes(const Dataset& dataset, const Column& column) {
  if (is_sparse(dataset, column)) return 0;
  const Tensor values = dataset.values(column);
  if (column.type == ColumnType::series || (column.type == ColumnType::numeric && !holds_whole_numbers(values)))
    return 0;
  const Categories found = categorize(dataset, column);
  const int64_t classes = std::ssize(found.names);
  const int64_t most = column.type == ColumnType::numeric ? 50 : 1000;
  return classes >= 2 && classes <= most && 2 * classes <= found.codes.ge(0).sum().item<int64_t>() ? classes : 0;
}

/// How surely its name marks it as a target.
enum class Naming { plain, like_a_grouping, like_a_question, usual };

Naming naming_of(const Column& column) {
  const std::string name = lower_case(column.name);
  if (is_among(name, {"label", "labels", "class", "target", "y", "outcome"})) return Naming::usual;
  const bool is_camel = column.name.size() > 2 && column.name.starts_with("is") && name[2] != column.name[2];
  if (is_camel || name.starts_with("is_") || name.ends_with("_label") || name.ends_with("_target") ||
      name.ends_with("_class"))
    return Naming::like_a_question;
  return is_among(name, {"category", "group", "community"}) ? Naming::like_a_grouping : Naming::plain;
}

bool has_usual_name(const Column& column) { return naming_of(column) != Naming::plain; }

TaskGuess task_for(const Dataset& dataset, const Column& target) {
  const Tensor values = dataset.values(target);
  const bool is_numeric = target.type == ColumnType::numeric;
  const int64_t classes = count_classes(dataset, target);
  const bool are_truths =
      is_numeric && values.size(1) > 1 && (values.eq(0) | values.eq(1) | values.isnan()).all().item<bool>();
  const int kind = are_truths ? 1 : is_numeric && classes == 0 ? 2 : 0;
  constexpr std::array firsts{Task::node_classification, Task::edge_classification, Task::graph_classification};
  return {static_cast<Task>(static_cast<int>(firsts.at(static_cast<size_t>(target.level))) + kind),
          kind == 0   ? fmt::format("the target has {} classes", categorize(dataset, target).names.size())
          : kind == 1 ? "the target is several columns of 0 and 1"
                      : "the target is a measurement",
          &target};
}

/// 0 if the data holds no series over time.
int64_t count_steps(const Dataset& dataset, bool has_classes) {
  const Column* series = dataset.find(Level::node, "series");
  if (series != nullptr && series->type == ColumnType::numeric && !dataset.is_collection)
    return dataset.values(*series).size(1);
  if (dataset.is_collection || dataset.graph.num_edges() > 0 || !dataset.node_ids.empty()) return 0;
  const auto is_number = [&](const Column& column) {
    return column.type == ColumnType::numeric && width_of(dataset, column) == 1;
  };
  const bool is_timed = !time_columns(dataset, {}).empty() && std::ranges::any_of(dataset.columns, is_number);
  return is_timed || (!has_classes && std::ranges::all_of(dataset.columns, is_number)) ? dataset.graph.num_nodes() : 0;
}

}  // namespace

bool is_named_like_a_target(const Column& column) { return naming_of(column) >= Naming::like_a_question; }

bool differs_in_each_row(const Dataset& dataset, const Column& column) {
  if (is_sparse(dataset, column)) return false;
  const Tensor values = dataset.values(column);
  if (values.numel() != values.size(0) || (column.type == ColumnType::numeric && !holds_whole_numbers(values)))
    return false;
  return std::ssize(categorize(dataset, column).names) == values.size(0);
}

TaskGuess guess_task(const Dataset& dataset, const std::optional<std::string>& target) {
  std::vector<const Column*> candidates;  // the likeliest first
  for (const Level level : {Level::graph, Level::node, Level::edge}) {
    for (const Column& column : dataset.columns) {
      if (column.level != level) continue;
      if (target && is_named(column, *target)) return task_for(dataset, column);
      const bool is_measure =
          column.type == ColumnType::numeric &&
          (level == Level::graph ||
           (has_usual_name(column) &&
            !(is_named(column, "y") && dataset.find(level, "x") != nullptr && dataset.graph.num_edges() > 0)));
      if (!is_named(column, "split") && column.name != side_column && !is_named_like_an_id(column.name) &&
          !holds_times(dataset, column) && (level != Level::edge || has_usual_name(column)) &&
          (is_measure || count_classes(dataset, column) > 0))
        candidates.push_back(&column);
    }
  }
  if (target)
    fail("--target: {} has no column \"{}\". {}", dataset.name, *target, suggest(*target, column_names(dataset)));
  // Of unnamed classes, a table's last column, or else those with the most to tell.
  std::ranges::stable_sort(candidates, std::greater{}, [&](const Column* column) {
    return std::tuple(naming_of(*column), column->level == Level::graph,
                      dataset.graph.num_edges() == 0 && column == &dataset.columns.back(),
                      column->type == ColumnType::categorical,
                      has_usual_name(*column) ? 0 : count_classes(dataset, *column));
  });
  const bool is_named_so = !candidates.empty() && has_usual_name(*candidates[0]);
  if (const int64_t steps = count_steps(dataset, !candidates.empty()); steps > 1 && !is_named_so)
    return {.task = Task::forecasting, .reason = "the data holds series, and no labels", .steps = steps};
  if (!candidates.empty()) {
    TaskGuess guess = task_for(dataset, *candidates[0]);
    const bool is_sure = naming_of(*candidates[0]) == Naming::usual;
    for (const Column* other :
         std::span(candidates).subspan(1, is_sure ? 0 : std::min<size_t>(candidates.size() - 1, 8)))
      guess.others.push_back(other->name);
    if (!is_sure)
      warn(fmt::format("no column is named label, so \"{}\" is the target. --target names another.",
                       guess.target->name));
    return guess;
  }
  if (dataset.is_collection || dataset.graph.num_edges() < 2) {
    fail("{}: has no column that looks like a target, and no links to predict in one graph. {}", dataset.name,
         dataset.columns.empty() ? "Add a column of labels."
                                 : fmt::format("Name one with --target: {}.", fmt::join(column_names(dataset), ", ")));
  }
  return {Task::link_prediction, "no column looks like labels; --target names one"};
}

}  // namespace graphfit
