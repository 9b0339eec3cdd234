#include "train/yardsticks/final_scores.h"

#include <cmath>
#include <unordered_set>

#include "data/preparation/task_rules.h"
#include "graphfit/ranks/ranks.h"
#include "train/yardsticks/decision.h"
#include "train/yardsticks/held_out.h"

namespace graphfit {
namespace {

struct ScoredPart {
  Scores scores;
  std::vector<HeldOut> heads;
};

ScoredPart score_part(Job& job, Part part, const std::function<void(const Tensor&, const Tensor&)>& visit = {}) {
  Evaluation evaluation = evaluation_of(job.config, job.data.schema);
  ScoredPart scored;
  for (const Schema* schema : heads_of(job.data.schema)) {
    const size_t head = scored.heads.size();
    std::vector<Comparison> comparisons;
    for (const NamedMetric& named : evaluation.metrics) {
      if (named.head == head) comparisons.push_back({named.metric, evaluation.cuts[head]});
    }
    scored.heads.emplace_back(part, schema->task->kind(),
                              job.data.baseline ? *job.data.baseline : constant_baseline(*schema),
                              std::move(comparisons));
  }
  evaluation.visit = visit;
  evaluation.keep = [&](const ScoredRows& rows) { scored.heads.at(rows.head).add(rows); };
  scored.scores = evaluation.run(job.executor, part == val_part ? *job.val : *job.test);
  return scored;
}

/// The rows of one graph or of one group are drawn together, and so are windows that are near in time: the cube root of
/// their number.
Clusters clusters_in(const Job& job, const Examples& examples, int64_t rows) {
  if (!job.config.heads.empty()) return {std::identity(), rows};
  const int64_t together = rules_of(job.config.task).reads_series()
                               ? std::llround(std::cbrt(examples.count())) + job.config.data.horizon - 1
                               : 1;
  const auto of_example = [&job, &examples, together](int64_t example) -> int64_t {
    const int64_t row = job.related_rows.empty() ? -1 : examples.row(example);
    return row >= 0 && job.related_rows[row] >= 0 ? -1 - job.related_rows[row] : example / together;
  };
  std::unordered_set<int64_t> related;
  int64_t alone = 0;
  for (int64_t example = 0; example < examples.count(); example += together) {
    const int64_t own = of_example(example);
    if (own < 0) related.insert(own);
    alone += own < 0 ? 0 : 1;
  }
  return {[&examples, of_example](int64_t number) { return of_example(examples.example_of_target(number)); },
          alone + std::ssize(related)};
}

void add_yardsticks(const Job& job, const ScoredPart& val, const ScoredPart& test, Summary& summary) {
  const bool has_test = !test.scores.empty();
  const std::vector<NamedMetric> metrics = metrics_of(job.config);
  for (size_t head = 0; head < val.heads.size(); ++head) {
    const HeldOut& last = (has_test ? test : val).heads[head];
    // Runs on the same split draw the same resamples, so that the interval of their mean does not shrink.
    const std::vector<Resampled> resampled =
        bootstrap(last.kept(), last.comparisons(),
                  clusters_in(job, has_test ? *job.data.test : *job.data.val, last.kept().seen()),
                  RandomKey(job.data.split_hash));
    for (size_t i = 0; i < resampled.size(); ++i) {
      const NamedMetric& named = metrics.at(summary.yardsticks.size());
      const bool says_yes = is_yes_or_no(*heads_of(job.data.schema)[head]) && last.comparisons()[i].is_about_yes();
      summary.yardsticks.push_back({named.name,
                                    says_yes          ? "always_yes"
                                    : last.baseline() ? last.baseline()->name
                                                      : "",
                                    named.metric.make()->higher_is_better(), val.heads[head].baseline_score(i),
                                    test.heads[head].baseline_score(i), resampled[i].model, resampled[i].baseline});
    }
  }
}

}  // namespace

void rescore_best_epoch(Job& job) {
  const auto is_scored_anew = [](const Schema* head) {
    return head->positive_class() == 0 || head->task->kind() == TargetKind::links;
  };
  EpochReport best = job.best->report();
  if (best.val.empty() || !job.data.schema.is_early() ||
      std::ranges::none_of(heads_of(job.data.schema), is_scored_anew))
    return;
  Model& model = job.executor.model();
  TensorMap latest;
  for (const auto& [name, tensor] : weights_of(model)) latest[name] = heap_copy(tensor.detach(), tensor.scalar_type());
  load_weights(model, job.best->weights());
  best.val = evaluation_of(job.config, job.data.schema).run(job.executor, *job.val);
  job.best->set_report(best);
  load_weights(model, latest);
}

void score_at_end(Job& job, Summary& summary, const std::function<void(const Tensor&, const Tensor&)>& visit) {
  const std::vector<Schema*> heads = heads_of(job.data.schema);
  const bool has_test = job.data.test->count() > 0;
  const bool decides = std::ranges::any_of(
      heads, [&](const Schema* head) { return decides_by_validation(*head, job.config.threshold); });
  ScoredPart val = score_part(job, val_part, has_test || decides ? nullptr : visit);
  for (size_t i = 0; i < heads.size(); ++i) {
    if (!is_yes_or_no(*heads[i])) continue;
    heads[i]->decision = fit_decision(*heads[i], val.heads[i].kept());
    const std::optional<int64_t> positive = heads[i]->positive_class();
    summary.decisions.push_back({heads[i]->head_name, positive ? heads[i]->classes()[*positive] : "",
                                 heads[i]->decision ? heads[i]->decision->threshold : NAN});
  }
  if (decides) val = score_part(job, val_part, has_test ? nullptr : visit);
  ScoredPart test = score_part(job, test_part, visit);
  const Scores& when_best = job.best->report().val;
  summary.val = has_test && !decides && !when_best.empty() ? when_best : val.scores;
  summary.test = test.scores;
  summary.leaks = job.data.leaks;
  if (Ranks::own() > 0 || (summary.val.empty() && !has_test)) return;
  add_yardsticks(job, val, test, summary);
  job.held_out = std::make_shared<HeldOut>(std::move((has_test ? test : val).heads[0]));
}

}  // namespace graphfit
