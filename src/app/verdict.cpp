#include "app/verdict.h"

#include <cmath>

#include "core/fail.h"
#include "train/evaluation.h"

namespace graphfit {
namespace {

/// The 2.5th and the 97.5th percentile. NaN if over half of the values are.
std::pair<double, double> central_range(std::vector<double> values) {
  const size_t given = values.size();
  std::erase_if(values, [](double value) { return !std::isfinite(value); });
  if (2 * values.size() <= given) return {NAN, NAN};
  std::ranges::sort(values);
  const size_t tail = (values.size() - 1) / 40;
  return {values[tail], values[values.size() - 1 - tail]};
}

double mean_score(const std::vector<Summary>& runs, bool of_test, const std::string& metric) {
  double sum = 0;
  for (const Summary& run : runs)
    sum += (of_test ? run.test : run.val).empty() ? NAN : (of_test ? run.test : run.val).of(metric);
  return sum / static_cast<double>(runs.size());
}

Verdict verdict_on(const std::vector<Summary>& runs, size_t metric) {
  const Yardstick& first = runs[0].yardsticks[metric];
  const bool of_test = !runs[0].test.empty();
  Verdict verdict{of_test ? "test" : "val", first.metric, mean_score(runs, of_test, first.metric)};
  verdict.baseline = first.baseline;
  const auto count = static_cast<double>(runs.size());
  std::vector<double> shifts(first.model_shifts.size());
  std::vector<double> of_gain(shifts.size());
  for (const Summary& run : runs) {
    const Yardstick& own = run.yardsticks[metric];
    verdict.baseline_score += (of_test ? own.test : own.val) / count;
    if (own.model_shifts.size() != shifts.size()) shifts.clear();
    for (size_t i = 0; i < shifts.size(); ++i) {
      shifts[i] += own.model_shifts[i] / count;
      of_gain[i] += (own.model_shifts[i] - own.baseline_shifts[i]) / count;
    }
  }
  const auto [below, above] = central_range(shifts);
  verdict.low = verdict.score + below;
  verdict.high = verdict.score + above;
  const double gain = verdict.score - verdict.baseline_score;
  const auto [least, most] = central_range(of_gain);
  const bool is_unbeatable = first.baseline == "always_yes" && verdict.baseline_score > 1 - 1e-9;  // its recall
  if (std::isfinite(gain + least + below) && !is_unbeatable)
    verdict.beats_baseline = first.higher_is_better ? gain + least > 0 : gain + most < 0;
  return verdict;
}

/// The monitored metric, or else the first of each head.
bool is_main(const Config& config, const std::string& metric) {
  const std::vector<NamedMetric> all = metrics_of(config);
  const auto monitored = std::ranges::find(all, config.train.monitor.value_or(""),
                                           [](const NamedMetric& own) { return "val_" + own.name; });
  const auto own = std::ranges::find(all, metric, &NamedMetric::name);
  if (monitored != all.end() && monitored->head == own->head) return own == monitored;
  return own == std::ranges::find(all, own->head, &NamedMetric::head);
}

}  // namespace

std::vector<Verdict> verdicts_of(const std::vector<Summary>& runs, const std::vector<Summary>& without_edges) {
  std::vector<Verdict> verdicts;
  const auto lacks_some = [&](const Summary& run) { return run.yardsticks.size() != runs[0].yardsticks.size(); };
  for (size_t i = 0; std::ranges::none_of(runs, lacks_some) && i < runs.at(0).yardsticks.size(); ++i) {
    Verdict& verdict = verdicts.emplace_back(verdict_on(runs, i));
    if (!without_edges.empty())
      verdict.without_edges = mean_score(without_edges, verdict.part == "test", verdict.metric);
  }
  return verdicts;
}

bool awaits_threshold(const Config& config, const std::string& score) {
  const std::vector<NamedMetric> metrics = metrics_of(config);
  const auto named = std::ranges::find(metrics, score, &NamedMetric::name);
  return config.threshold.from_validation && named != metrics.end() && !is_main(config, score) &&
         std::dynamic_pointer_cast<DecisionMetric>(named->metric.make());
}

std::string baseline_in_words(const std::string& baseline) {
  if (baseline == "always_yes") return "always saying yes";
  return baseline == "constant" ? "the constant predictor" : baseline == "last_value" ? "the last value" : baseline;
}

std::string format_verdicts(const std::vector<Verdict>& verdicts) {
  size_t longest = 0;
  for (const Verdict& verdict : verdicts) longest = std::max(longest, verdict.metric.size());
  std::string text;
  for (const Verdict& own : verdicts) {
    text += fmt::format("{}_{:<{}}  {:.4f}", own.part, own.metric, longest, own.score);
    if (std::isfinite(own.low)) text += fmt::format(" (95%: {:.4f} to {:.4f})", own.low, own.high);
    if (!own.baseline.empty())
      text += fmt::format("; {} gets {:.4f}", baseline_in_words(own.baseline), own.baseline_score);
    if (own.without_edges) text += fmt::format("; without edges {:.4f}", *own.without_edges);
    text += '\n';
  }
  return text;
}

std::vector<std::string> doubts_about(const Config& config, const std::vector<Summary>& runs) {
  std::vector<std::string> doubts;
  for (const Verdict& own : verdicts_of(runs)) {
    if (own.beats_baseline != false || !is_main(config, own.metric)) continue;
    const bool hides_rare_class =
        own.metric.ends_with("accuracy") && !runs[0].decisions.empty() && own.baseline_score > 0.75;
    doubts.push_back(fmt::format(
        "the model does not clearly beat {}: its {}_{} is {:.4g}, against {:.4g}.{}", baseline_in_words(own.baseline),
        own.part, own.metric, own.score, own.baseline_score,
        hides_rare_class
            ? " For a rare class, set metrics to [average_precision, precision, recall] and threshold to validation."
            : ""));
  }
  for (const std::string& column : runs.at(0).leaks)
    doubts.push_back(
        fmt::format("these scores may come from a leak, since column \"{}\" alone nearly gives the target.", column));
  const auto ends_best = [&](const Summary& run) { return run.best_epoch == config.train.epochs && !run.val.empty(); };
  if (config.train.epochs > config.train.eval_every && config.train.monitor != "train_loss" &&
      2 * std::ranges::count_if(runs, ends_best) > std::ssize(runs))
    doubts.push_back(
        fmt::format("the best epoch was the last of {}, so the model may still be learning. Raise train.epochs.",
                    config.train.epochs));
  return doubts;
}

}  // namespace graphfit
