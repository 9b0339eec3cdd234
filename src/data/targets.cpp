#include "data/targets.h"

#include "core/fail.h"
#include "core/statistics.h"
#include "core/tensors.h"
#include "core/text.h"
#include "data/categories.h"
#include "data/columns.h"

namespace graphfit {
namespace {

/// The task of the same kind on another level.
std::string task_at(Task task, Level level) {
  const std::string name = name_of(task);
  return name_of(level) + name.substr(name.find('_'));
}

const Column& find_target(const Dataset& dataset, const std::string& name, Task task) {
  const Level level = level_of(task);
  if (const Column* column = dataset.find(level, name)) return *column;
  std::string hint = suggest(name, column_names(dataset, level));
  for (const Level other : {Level::edge, Level::node, Level::graph}) {
    if (dataset.find(other, name) == nullptr) continue;
    hint = fmt::format("It has that column for {}s; did you mean the task {}?", name_of(other), task_at(task, other));
  }
  fail("data.target: {} has no {} column \"{}\". {}", dataset.name, name_of(level), name, hint);
}

void warn_of_odd_classes(const Column& target) {
  const std::vector<std::string>& classes = target.categories;
  if (classes.size() > 2 && classes[0] == "-1") {
    warn(fmt::format("column \"{}\" has -1 among its classes. If that means unlabelled, leave those cells blank.",
                     target.name));
  }
  std::map<std::string, std::string_view> spellings;
  for (const std::string& name : classes) {
    const auto [first, is_new] = spellings.try_emplace(lower_case(name), name);
    if (is_new) continue;
    return warn(fmt::format("the classes {} and {} differ only in letter case, and count as two.",
                            excerpt(first->second), excerpt(name)));
  }
}

Column column_of_classes(const Dataset& dataset, const Column& column, const DataOptions& options) {
  const std::string level = name_of(column.level);
  if (column.type == ColumnType::numeric && dataset.values(column).size(1) != 1) {
    fail("data.target: column \"{0}\" has {1} numbers a row, and a class is one. Use {2}_multilabel or {2}_regression.",
         column.name, dataset.values(column).size(1), level);
  }
  Column target{column.name, column.level, ColumnType::categorical, categorize(dataset, column).names};
  for (const std::string& name : target.categories) {
    if (type_of(column, options) != ColumnType::numeric || parse_integer(name)) continue;
    fail(
        "data.target: column \"{0}\" holds {1}, which looks like a measurement and not a class. Use the task "
        "{2}_regression, or set data.types.{0} to categorical.",
        target.name, name, level);
  }
  warn_of_odd_classes(target);
  return target;
}

Tensor encode_classes(const Dataset& dataset, const Column& target) {
  const Categories found = categorize(dataset, require_column(dataset, target));
  Tensor labels = recode(found, target.categories);
  if (const Tensor unknown = (labels.lt(0) & found.codes.ge(0)).nonzero(); unknown.numel() > 0) {
    const auto row = unknown[0].item<int64_t>();
    fail("{}: {} has the class {}, which the model does not know. Its classes are {}.", dataset.name,
         row_name(dataset, target.level, row), excerpt(found.names[found.codes[row].item<int32_t>()]),
         excerpt(fmt::format("{}", fmt::join(target.categories, ", "))));
  }
  return labels;
}

/// [rows, width], each 0, 1 or NaN.
Tensor truths_of(const Dataset& dataset, const Column& column) {
  Column spelt = column;
  for (std::string& name : spelt.categories) {
    const std::string word = lower_case(name);
    if (word == "true" || word == "yes" || word == "t" || word == "y") name = "1";
    if (word == "false" || word == "no" || word == "f" || word == "n") name = "0";
    if (parse_real(name)) continue;
    fail(
        "{}: column \"{}\" holds {}, but a multi-label target is 0 or 1, no or yes, false or true. Give each label a "
        "column, and list them in data.target.",
        dataset.name, column.name, excerpt(name));
  }
  Tensor values = numbers_of(dataset, spelt);
  if (const Tensor odd = (values.ne(0) & values.ne(1) & ~values.isnan()).nonzero(); odd.numel() > 0) {
    const auto row = odd[0][0].item<int64_t>();
    fail("{}: column \"{}\" is {} at {}, but a multi-label target is 0 or 1. Leave it blank where it is not known.",
         dataset.name, column.name, values[row][odd[0][1]].item<double>(), row_name(dataset, column.level, row));
  }
  return values;
}

}  // namespace

std::vector<Schema::Feature> choose_targets(const Dataset& dataset, const DataOptions& options, Task task) {
  const TargetKind kind = target_kind(task);
  if (kind == TargetKind::links) return {};
  if (level_of(task) == Level::graph && !dataset.is_collection) {
    fail("task: {} needs many graphs, but {} is one. Use {}, or add a graph column and graphs.csv.", name_of(task),
         dataset.name, task_at(task, Level::node));
  }
  if (kind == TargetKind::classes && options.target.size() != 1) {
    fail("data.target: {} has one column of classes, but got {}. For several yes-or-no columns, use {}_multilabel.",
         name_of(task), options.target.size(), name_of(level_of(task)));
  }
  if (kind == TargetKind::sequence) {
    if (options.target.size() != 1)
      fail("data.target: a decoder writes one column, but got {}.", options.target.size());
    return {{{find_target(dataset, options.target[0], task).name, level_of(task), ColumnType::text}}};
  }
  std::vector<Schema::Feature> targets;
  for (const std::string& name : options.target) {
    const Column& column = find_target(dataset, name, task);
    if (kind == TargetKind::classes) return {{column_of_classes(dataset, column, options)}};
    const bool is_numeric = column.type == ColumnType::numeric;
    if (kind == TargetKind::values &&
        !std::ranges::all_of(column.categories, [](const std::string& text) { return parse_real(text).has_value(); })) {
      fail(
          "data.target: column \"{}\" holds words, such as {}, and regression needs numbers. Name another column, or "
          "use {}_classification.",
          column.name, excerpt(column.categories.back()), name_of(column.level));
    }
    // Only the number of means matters until they are fitted.
    targets.push_back(
        {{column.name, column.level, kind == TargetKind::values ? ColumnType::numeric : ColumnType::categorical},
         std::vector<double>(is_numeric ? dataset.values(column).size(1) : 1)});
  }
  return targets;
}

Tensor encode_labels(const Dataset& dataset, const Schema& schema) {
  const TargetKind kind = target_kind(schema.task);
  if (kind == TargetKind::classes) return encode_classes(dataset, schema.targets.at(0).column);
  if (kind == TargetKind::sequence)
    return categorize(dataset, require_column(dataset, schema.targets.at(0).column)).codes;
  std::vector<Tensor> columns;
  for (const Schema::Feature& target : schema.targets) {
    const Column& column = require_column(dataset, target.column);
    const Tensor values = kind == TargetKind::labels ? truths_of(dataset, column) : numbers_of(dataset, column);
    columns.push_back(checked_floats(dataset, column, values, std::ssize(target.means)));
  }
  return at::cat(columns, 1);
}

void fit_targets(Schema& schema, const Tensor& labels, const Tensor& is_training) {
  if (target_kind(schema.task) == TargetKind::classes) {
    const Tensor classes = labels.masked_select(is_training & is_labelled(labels));
    schema.class_counts = to_vector<int64_t>(at::bincount(classes, {}, schema.outputs()));
    return;
  }
  if (target_kind(schema.task) == TargetKind::sequence) return;
  const std::vector<ColumnStatistics> columns = column_statistics(labels, is_training);
  auto column = columns.begin();
  for (Schema::Feature& target : schema.targets) {
    for (double& mean : target.means) {
      if (column->count == 0 && (is_training & is_labelled(labels)).any().item<bool>())
        warn(fmt::format(
            "the target \"{}\" has a column with no value in the training split, so that output learns nothing.",
            target.column.name));
      mean = column->mean;
      if (target_kind(schema.task) == TargetKind::values)
        target.deviations.push_back(column->deviation() > 0 ? column->deviation() : 1);
      ++column;
    }
  }
}

Tensor is_labelled(const Tensor& labels) { return labels.is_floating_point() ? ~labels.isnan().all(1) : labels.ge(0); }

Tensor strata_of(const Tensor& labels, TargetKind kind) {
  if (kind == TargetKind::classes) return labels;
  if (kind == TargetKind::sequence) return labels.clamp_max(0);
  constexpr int64_t deciles = 10;
  const Tensor first = labels.select(1, 0).contiguous();
  const Tensor known = std::get<0>(first.masked_select(~first.isnan()).sort());
  const Tensor decile = at::searchsorted(known, first).mul_(deciles).floor_divide_(std::max<int64_t>(known.numel(), 1));
  return decile.masked_fill_(first.isnan(), deciles).masked_fill_(~is_labelled(labels), -1).to(at::kInt);
}

}  // namespace graphfit
