#include "tasks/classification/classification.h"

#include "core/fail.h"
#include "core/tensors.h"
#include "core/text.h"
#include "data/columns/categories.h"
#include "data/columns/columns.h"
#include "data/encoding/targets.h"

namespace graphfit {
namespace {

void warn_of_odd_classes(const Column& target) {
  const std::vector<std::string>& classes = target.categories;
  if (classes.size() > 2 && classes[0] == "-1") {
    warn(fmt::format(
        "column \"{0}\" has -1 among its classes. If that means unlabelled, write data.missing: {{{0}: [-1]}}.",
        target.name));
  }
  if (const auto unknown = std::ranges::find_if(classes, means_unlabelled); unknown != classes.end()) {
    warn(fmt::format(
        "column \"{0}\" has the class \"{1}\". If that means unlabelled, write data.missing: {{{0}: [{1}]}}.",
        target.name, *unknown));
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

}  // namespace

std::vector<Schema::Feature> Classification::choose_targets(const Dataset& dataset, const DataOptions& options) const {
  if (options.target.size() != 1) {
    fail(
        "data.target: {0}_classification has one column of classes, but got {1}. For several yes-or-no columns, use "
        "{0}_multilabel.",
        name_of(level()), options.target.size());
  }
  Schema::Feature target{
      column_of_classes(dataset, find_target(dataset, options.target[0], level(), "_classification"), options)};
  if (const std::vector<std::string>& classes = target.column.categories; options.positive && classes.size() == 2) {
    const auto named = recode({at::zeros({1}, at::kInt), {*options.positive}}, classes).item<int32_t>();
    if (named >= 0) target.positive = classes[named];
  }
  return {target};
}

Tensor Classification::encode_targets(const Dataset& dataset, const Schema& schema) const {
  const Column& target = schema.targets.at(0).column;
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

void Classification::fit_targets(Schema& schema, const Tensor& targets, const Tensor& is_training) const {
  const Tensor classes = targets.masked_select(is_training & is_labelled(targets));
  schema.class_counts = to_vector<int64_t>(at::bincount(classes, {}, outputs(schema)));
}

void Classification::check_job(const Config& /*config*/, const PreparedData& data, const std::string& dataset) const {
  if (outputs(data.schema) >= 2) return;
  fail("{}: every label in column \"{}\" is the same, so there is nothing to classify.", dataset,
       data.schema.targets[0].column.name);
}

void Classification::write_predictions(Predictions& predictions, const Schema& schema) const {
  for (const std::string& name : schema.classes()) predictions.columns.push_back(std::string(chance_prefix) + name);
  predictions.values = predictions.values.softmax(1);
  choose_labels(predictions);
}

void Classification::choose_labels(Predictions& predictions) const {
  predictions.labels.assign(predictions.ids.size(), "");
  const size_t width = predictions.columns.size();
  for (size_t row = 0; row < predictions.ids.size(); ++row) {
    const auto chances = elements<const float>(predictions.values).subspan(row * width, width);
    if (std::isnan(chances[0])) continue;
    predictions.labels[row] =
        predictions.columns[std::ranges::max_element(chances) - chances.begin()].substr(chance_prefix.size());
  }
}

}  // namespace graphfit
