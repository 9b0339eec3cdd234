#include "app/report/held_out_charts.h"

#include <cmath>
#include <set>

#include "app/report/charts.h"
#include "core/fail.h"
#include "core/tensors.h"
#include "data/preparation/task_rules.h"
#include "train/yardsticks/decision.h"
#include "train/yardsticks/held_out.h"

namespace graphfit {
namespace {

using Style = ChartSeries::Style;
/// A probability, and whether it came true.
using Chances = std::vector<std::pair<double, bool>>;

const Examples& held_out_examples(const Job& job) {
  return job.data.test->count() > 0 ? *job.data.test : *job.data.val;
}

std::vector<double> softmax_of(std::span<const double> outputs) {
  std::vector<double> chances;
  double total = 0;
  for (const double largest = std::ranges::max(outputs); const double output : outputs)
    total += chances.emplace_back(std::exp(output - largest));
  for (double& chance : chances) chance /= total;
  return chances;
}

/// The highest first: of a yes, of each label, or of the likeliest among many classes.
Chances chances_of(const Schema& schema, const KeptRows& rows) {
  const bool has_many_classes = schema.task->kind() == TargetKind::classes && !is_yes_or_no(schema);
  Chances chances;
  for (int64_t i = 0; i < rows.size(); ++i) {
    const KeptRows::Row row = rows[i];
    if (has_many_classes) {
      const std::vector<double> own = softmax_of(row.outputs);
      const auto likeliest = std::ranges::max_element(own);
      chances.emplace_back(*likeliest, likeliest - own.begin() == std::llround(row.target[0]));
    } else if (row.target.size() == 1) {
      const auto [odds, is_yes] = odds_and_truth(schema, row.outputs, row.target);
      chances.emplace_back(probability_of(schema, odds), is_yes);
    }
    for (size_t label = 0; row.target.size() > 1 && label < row.target.size(); ++label) {
      if (!std::isnan(row.target[label]))
        chances.emplace_back(probability_of(schema, row.outputs[label]), row.target[label] > 0);
    }
  }
  std::erase_if(chances, [](const auto& chance) { return std::isnan(chance.first); });
  std::ranges::sort(chances, std::greater{});
  return chances;
}

std::string draw_precision_and_recall(const Schema& schema, const Chances& chances) {
  const auto positives = static_cast<double>(std::ranges::count(chances, true, &Chances::value_type::second));
  if (positives == 0) return "";
  const std::optional<int64_t> positive = schema.positive_class();
  Chart chart{"Precision against recall" + (positive ? ", for " + schema.classes()[*positive] : ""),
              "recall",
              {{"model", {}}},
              /*starts_at_zero=*/true};
  auto& points = chart.series[0].points;
  double found = 0;
  for (size_t i = 0; i < chances.size(); ++i) {
    found += chances[i].second ? 1 : 0;
    if (schema.decision && chances[i].first > schema.decision->threshold) chart.marked_x = found / positives;
    const bool ends_a_tie = i + 1 == chances.size() || chances[i + 1].first < chances[i].first;
    if (ends_a_tie && (points.empty() || found / positives >= points.back().first + 0.004))
      points.emplace_back(found / positives, found / static_cast<double>(i + 1));
  }
  const double by_chance = positives / static_cast<double>(chances.size());
  chart.series.push_back({"chance", {{0, by_chance}, {1, by_chance}}, Style::dashes});
  if (chart.marked_x)
    chart.x_label += fmt::format("; the mark is at the threshold {:.3g}, from validation", schema.decision->threshold);
  return draw_chart(chart);
}

/// In up to ten groups of the same size.
std::string draw_calibration(const Chances& chances) {
  const size_t groups = std::min<size_t>(chances.size() / 10, 10);
  ChartSeries model{"model", {}};
  double highest = 0;
  for (size_t group = 0; group < groups; ++group) {
    const size_t first = group * chances.size() / groups;
    const size_t count = (group + 1) * chances.size() / groups - first;
    auto& [predicted, observed] = model.points.emplace_back(0, 0);
    for (const auto& [chance, came_true] : std::span(chances).subspan(first, count)) {
      predicted += chance / static_cast<double>(count);
      observed += (came_true ? 1 : 0) / static_cast<double>(count);
    }
    highest = std::max({highest, predicted, observed});
  }
  if (groups < 2) return "";
  return draw_chart({"Calibration: the share that came true",
                     "predicted probability",
                     {model, {"ideal", {{0, 0}, {highest, highest}}, Style::dashes}},
                     true});
}

/// One step ahead, for up to four nodes or series.
std::string draw_forecasts(const Job& job, const KeptRows& rows) {
  const Examples& windows = held_out_examples(job);
  const int64_t nodes = job.data.graph.num_nodes();
  const int64_t series = nodes > 1 ? nodes : job.data.shape.outputs;
  const int64_t shown = std::min<int64_t>(series, 4);
  std::string charts;
  for (int64_t k = 0; k < shown; ++k) {
    const int64_t channel = nodes > 1 ? 0 : k * series / shown;
    const int64_t place = nodes > 1 ? k * series / shown * job.data.shape.horizon : 0;
    const std::string first = windows.target_name(place);
    Chart chart{fmt::format("Forecasts of {}, from {}", job.data.schema.targets.at(channel).column.name, first),
                "steps from there",
                {{"actual", {}}, {"forecast", {}}}};
    for (int64_t i = 0; i < rows.size() && chart.series[0].points.size() < 500; ++i) {
      if (rows[i].number % windows.size(0).targets != place) continue;
      chart.series[0].points.emplace_back(windows.example_of_target(rows[i].number), rows[i].target[channel]);
      chart.series[1].points.emplace_back(windows.example_of_target(rows[i].number), rows[i].outputs[channel]);
    }
    charts += draw_chart(chart);
  }
  return charts;
}

/// What it should have been, and what the model said.
std::array<std::string, 2> in_words(const Job& job, const KeptRows::Row& row) {
  const Schema& schema = job.data.schema;
  const TargetKind kind = schema.task->kind();
  if (kind == TargetKind::classes) {
    const std::vector<double> chances = softmax_of(row.outputs);
    const auto likeliest = std::ranges::max_element(chances);
    return {schema.classes().at(std::llround(row.target[0])),
            fmt::format("{} at {:.3f}", schema.classes().at(likeliest - chances.begin()), *likeliest)};
  }
  if (kind == TargetKind::sequence) {
    const auto tokens = elements<const int32_t>(job.data.graph.attributes().pools.at(attribute::target_tokens));
    return {schema.target_sequence.value().text_of(
                tokens.subspan(std::llround(row.target[0]), std::min<int64_t>(std::llround(row.target[1]), 100))),
            fmt::format("{} of {} tokens right", row.outputs[1], row.target[1] + 1)};
  }
  const size_t shown = std::min<size_t>({row.outputs.size(), row.target.size(), 8});
  std::vector<double> said(row.outputs.begin(), row.outputs.begin() + static_cast<ptrdiff_t>(shown));
  for (double& value : said) value = kind == TargetKind::values ? value : probability_of(schema, value);
  const char* more = shown < row.target.size() ? ", ..." : "";
  return {fmt::format("{:.5g}{}", fmt::join(row.target.first(shown), ", "), more),
          fmt::format("{:.5g}{}", fmt::join(said, ", "), more)};
}

}  // namespace

std::string draw_held_out(const Job& job) {
  if (!job.held_out || job.held_out->kept().size() == 0) return "";
  const Schema& schema = *heads_of(job.data.schema)[0];
  const KeptRows rows = job.held_out->kept().sample();
  if (rules_of(schema.task).reads_series()) return draw_forecasts(job, rows);
  if (!is_decision(schema.task->kind())) return "";
  const Chances chances = chances_of(schema, rows);
  const bool has_positives = is_yes_or_no(schema) || schema.task->kind() != TargetKind::classes;
  return (has_positives ? draw_precision_and_recall(schema, chances) : "") + draw_calibration(chances);
}

std::string draw_worst_rows(const Job& job) {
  if (!job.held_out || job.held_out->worst().empty()) return "";
  std::vector<std::vector<std::string>> table{{"row", "actual", "the model said"}};
  const Examples& examples = held_out_examples(job);
  std::set<int32_t> shown_edges;  // so that an added reverse does not come as well
  for (const KeptRows::Row& row : job.held_out->worst()) {
    const int64_t edge = examples.level() == Level::edge && !job.related_rows.empty() ? examples.row(row.number) : -1;
    if (table.size() > 10 || (edge >= 0 && !shown_edges.insert(job.related_rows[edge]).second)) continue;
    const auto [actual, said] = in_words(job, row);
    table.push_back({examples.target_name(row.number), actual, said});
  }
  return draw_table(table);
}

}  // namespace graphfit
