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

Scores evaluate(Executor& executor, const Loader& loader, const std::vector<Recipe<Metric>>& metrics) {
  if (loader.examples().count() == 0) return {};
  std::vector<std::shared_ptr<Metric>> running;
  running.reserve(metrics.size());
  for (const Recipe<Metric>& metric : metrics) running.push_back(metric.make());
  double loss = 0;
  double weight = 0;
  for (const Step& step : loader.epoch(0)) {
    const StepResult result = executor.infer(step, [&](const Tensor& outputs, const Pack& pack) {
      const Tensor on_cpu = outputs.cpu();
      for (const auto& metric : running) metric->update(on_cpu, pack.cpu_targets());
    });
    loss += result.loss * result.weight;
    weight += result.weight;
  }
  Scores scores;
  for (size_t i = 0; i < metrics.size(); ++i)
    scores.push_back({metrics[i].name() + running[i]->suffix(), running[i]->value()});
  scores.push_back({"loss", loss / weight});
  return scores;
}

}  // namespace graphfit
