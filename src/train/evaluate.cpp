#include "graphfit/train/evaluate.h"

#include "core/fail.h"
#include "core/text.h"

namespace graphfit {

double Scores::of(std::string_view name) const {
  std::vector<std::string> names;
  for (const Score& score : *this) {
    if (score.name == name) return score.value;
    names.push_back(score.name);
  }
  fail("there is no score \"{}\". {}", name, suggest(name, names));
}

Scores evaluate(Executor& executor, const Loader& loader, const std::vector<Recipe<Metric>>& metrics,
                const std::function<void(const Tensor&, const Tensor&)>& visit) {
  if (loader.examples().count() == 0) return {};
  std::vector<std::shared_ptr<Metric>> running;
  std::vector<std::shared_ptr<Metric>> of_baseline;
  for (const Recipe<Metric>& metric : metrics) {
    running.push_back(metric.make());
    of_baseline.push_back(metric.make());
  }

  double loss = 0;
  double weight = 0;
  bool has_baseline = false;
  for (const Step& step : loader.epoch(0)) {
    const StepResult result = executor.infer(step, [&](const Tensor& outputs, const Pack& pack) {
      const Tensor on_cpu = outputs.cpu();
      const int64_t rows_at_once =
          (1 << 15) / std::max<int64_t>(on_cpu.size(-1), 1) + 1;  // a metric's copies stay small
      has_baseline = pack.baseline.defined();
      for (int64_t first = 0; first < on_cpu.size(0); first += rows_at_once) {
        const Tensor some = on_cpu.slice(0, first, first + rows_at_once);
        const Tensor targets = pack.cpu_targets().slice(0, first, first + rows_at_once);
        for (const auto& metric : running) metric->update(some, targets);
        if (visit) visit(some, targets);
      }
      for (size_t i = 0; has_baseline && i < metrics.size(); ++i)
        of_baseline[i]->update(pack.baseline, pack.cpu_targets());
    });
    loss += result.loss * result.weight;
    weight += result.weight;
  }
  // Outputs that are NaN would otherwise pass for the first class.
  if (!std::isfinite(loss))
    warn(
        "a loss in evaluation is not finite, so that evaluation has no scores. Lower optimizer.lr, or look for extreme "
        "features.");

  Scores scores;
  for (size_t i = 0; i < metrics.size(); ++i)
    scores.push_back({score_name(metrics[i]), std::isfinite(loss) ? running[i]->value() : NAN});
  scores.push_back({"loss", loss / weight});
  for (size_t i = 0; has_baseline && i < metrics.size(); ++i)
    scores.push_back({"last_value_" + score_name(metrics[i]), of_baseline[i]->value()});
  return scores;
}

Scores mean_and_deviation(const std::vector<Scores>& runs) {
  Scores result;
  for (const Score& score : runs.at(0)) {
    const auto has_it = [&](const Scores& run) { return std::ranges::count(run, score.name, &Score::name) > 0; };
    if (!std::ranges::all_of(runs, has_it)) continue;
    const auto count = static_cast<double>(runs.size());
    double mean = 0;
    double squares = 0;
    for (const Scores& run : runs) mean += run.of(score.name) / count;
    for (const Scores& run : runs) squares += std::pow(run.of(score.name) - mean, 2);
    result.push_back({score.name, mean});
    if (runs.size() > 1) result.push_back({score.name + "_std", std::sqrt(squares / (count - 1))});
  }
  return result;
}

}  // namespace graphfit
