#include "data/preparation/column_checks.h"

#include "core/fail.h"
#include "core/tensors.h"
#include "data/columns/columns.h"
#include "data/columns/sides.h"
#include "data/columns/sparse_columns.h"
#include "data/encoding/encoding.h"
#include "data/interactions/interactions.h"
#include "data/related/related_data.h"
#include "graphfit/core/random.h"

namespace graphfit {
namespace {

/// The mean of how much two rows' targets differ, over those neighbours in `order` that `count`; and how many do.
template <class Counts>
std::pair<double, double> disagreement(const std::vector<int64_t>& order, std::span<const double> targets,
                                       bool are_classes, const Counts& counts) {
  double sum = 0;
  double pairs = 0;
  for (size_t i = 1; i < order.size(); ++i) {
    if (!counts(order[i], order[i - 1])) continue;
    const double difference = targets[order[i]] - targets[order[i - 1]];
    sum += are_classes ? static_cast<double>(difference != 0) : difference * difference;
    ++pairs;
  }
  return {sum / pairs, pairs};
}

}  // namespace

void warn_of_unread_columns(const Dataset& dataset, const DataOptions& options, const Schema& schema,
                            std::vector<std::string> also_read) {
  if (dataset.related && dataset.related->questions.file.empty()) return;  // its tables have had their warning
  if (schema.ranking) also_read.insert(also_read.end(), {relation_column, asked_column});
  if (dataset.related) also_read.push_back(dataset.related->questions.time_column);
  const SplitOptions split = options.split.value_or(SplitOptions());
  also_read.insert(also_read.end(), {"split", split.time.value_or(""), split.group.value_or("")});
  for (const auto* names : {&options.exclude, &options.columns, &options.target})
    std::ranges::copy(*names, std::back_inserter(also_read));
  for (const Schema::Sequence& sequence : schema.sequences)
    std::ranges::copy(sequence.columns, std::back_inserter(also_read));
  std::set<std::pair<Level, std::string>> used;
  for (const auto& columns : {schema.features, all_targets(schema)}) {
    for (const Schema::Feature& feature : columns) used.emplace(feature.column.level, feature.column.name);
  }
  std::vector<std::string> unread;
  std::string advice;
  for (const Column& column : dataset.columns) {
    if (used.contains({column.level, column.name}) || is_among(column.name, also_read) || column.name == side_column)
      continue;
    unread.push_back('"' + column.name + '"');
    if (advice.empty() && holds_sequences(column.type) && column.level == Level::node) {
      advice = fmt::format(
          " To use the {1} in \"{0}\", set model.encoder to {{type: gru, input: {0}}}, or data.types.{0} to "
          "categorical or time.",
          column.name, name_of(column.type));
    }
  }
  if (unread.empty()) return;
  if (dataset.related)
    advice = " For a question to have features, list its file in data.tables, and ask about that table.";
  warn(fmt::format("nothing reads the column{} {}. If that is meant, say so in data.exclude.{}",
                   unread.size() > 1 ? "s" : "", fmt::join(unread, ", "), advice));
}

// Each row is predicted by its neighbour in the feature's order, which needs no model and suits any shape of
// dependence. Numbers count by their ranks, so that a few large ones decide nothing.
std::vector<std::string> find_leaks(const Dataset& dataset, const std::vector<Schema::Feature>& features,
                                    const Schema& of_targets, const Tensor& targets, const Tensor& is_training) {
  const TargetKind kind = of_targets.task->kind();
  if ((!is_decision(kind) && kind != TargetKind::values) || targets.numel() != targets.size(0)) return {};
  constexpr size_t most_rows = 5000;
  const Tensor all = targets.flatten().to(at::kDouble);
  std::vector<int64_t> rows =
      to_vector<int64_t>((is_training & (kind == TargetKind::classes ? all.ge(0) : ~all.isnan())).nonzero());
  RandomStream(RandomKey(0)).shuffle(rows);
  rows.resize(std::min(rows.size(), most_rows));
  const Tensor chosen = to_tensor(rows);
  Tensor truths = all.take(chosen);
  if (kind == TargetKind::values) truths = at::searchsorted(std::get<0>(truths.sort()), truths).to(at::kDouble);
  const std::vector<int64_t> shuffled = to_vector<int64_t>(at::arange(chosen.numel()));
  const auto any_pair = [](int64_t /*a*/, int64_t /*b*/) { return true; };
  const double by_chance = disagreement(shuffled, elements<const double>(truths), is_decision(kind), any_pair).first;
  const auto agree = [&](const std::vector<int64_t>& order, const auto& counts) {
    const auto [mean, pairs] = disagreement(order, elements<const double>(truths), is_decision(kind), counts);
    return pairs >= std::max(50.0, static_cast<double>(rows.size()) / 3) && by_chance * pairs >= 20 &&
           mean <= by_chance / (is_decision(kind) ? 20 : 100);
  };
  std::vector<std::string> leaks;
  for (const Schema::Feature& feature : features) {
    const Column& column = require_column(dataset, feature.column);
    if (is_sparse(dataset, column)) continue;
    const Tensor values = dataset.values(column);
    if (column.level != of_targets.task->level() || values.numel() != values.size(0)) continue;
    const std::vector<double> keys =
        to_vector<double>(values.flatten().take(chosen).to(at::kDouble).nan_to_num(HUGE_VAL));
    std::vector<int64_t> order = shuffled;
    std::ranges::stable_sort(order, {}, [&](int64_t row) { return keys[row]; });
    // Ids have no order, so only rows of the same one tell.
    if (agree(order, any_pair) || agree(order, [&](int64_t a, int64_t b) { return keys[a] == keys[b]; }))
      leaks.push_back(column.name);
  }
  return leaks;
}

}  // namespace graphfit
