#include "graphfit/train/evaluate.h"

#include <deque>

#include "core/fail.h"
#include "core/text.h"
#include "exec/step_queue.h"
#include "io/scratch.h"
#include "ranks/collectives.h"
#include "train/evaluation.h"
#include "train/heads/heads.h"
#include "train/yardsticks/decision.h"

namespace graphfit {

namespace {

Scores first_ranks_scores(const Scores& own) {
  Message message;
  for (const Score& score : own) message.put_text(score.name).put(score.value);
  Scores scores;
  for (message = first_ranks(message); !message.is_read();)
    scores.push_back({message.take_text(), message.take<double>()});
  return scores;
}

}  // namespace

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
  Config config;
  config.metrics = metrics;
  return Evaluation{.metrics = metrics_of(config), .visit = visit}.run(executor, loader);
}

std::vector<NamedMetric> metrics_of(const Config& config) {
  std::vector<NamedMetric> all;
  all.reserve(config.metrics.size());
  for (const Recipe<Metric>& metric : config.metrics) all.push_back({score_name(metric), metric});
  for (size_t head = 0; head < config.heads.size(); ++head) {
    for (const Recipe<Metric>& metric : config.heads[head].metrics)
      all.push_back({config.heads[head].name + "_" + score_name(metric), metric, head});
  }
  return all;
}

Evaluation evaluation_of(const Config& config, const Schema& schema) {
  Evaluation evaluation{metrics_of(config), config.heads};
  for (const Schema* head : heads_of(schema)) evaluation.cuts.push_back(cut_for(*head, config.threshold));
  return evaluation;
}

Scores Evaluation::run(Executor& executor, const Loader& loader) const {
  if (loader.examples().count() == 0) return {};
  Downloads own_downloads;
  Downloads& fetches = downloads != nullptr ? *downloads : own_downloads;
  std::vector<std::shared_ptr<Metric>> running;
  std::vector<std::shared_ptr<Metric>> of_baseline;
  for (const NamedMetric& named : metrics) {
    running.push_back(named.metric.make());
    if (!cuts.empty()) running.back()->set_cut(cuts.at(named.head));
    of_baseline.push_back(named.metric.make());
  }

  double loss = 0;
  double weight = 0;
  bool has_baseline = false;
  const auto score = [&](const ScoredRows& rows) {
    const auto& [head, outputs, targets, baseline, numbers] = rows;
    if (keep) keep(rows);
    const int64_t rows_at_once =
        (1 << 15) / std::max<int64_t>(outputs.size(-1), 1) + 1;  // a metric's copies stay small
    for (int64_t first = 0; first < outputs.size(0); first += rows_at_once) {
      const Tensor some = outputs.slice(0, first, first + rows_at_once);
      const Tensor of_some = targets.slice(0, first, first + rows_at_once);
      for (size_t i = 0; i < metrics.size(); ++i) {
        if (metrics[i].head == head) running[i]->update(some, of_some);
      }
      if (visit && head == 0) visit(some, of_some);
      let_pages_go(some);
    }
    has_baseline = baseline.defined();
    for (size_t i = 0; has_baseline && i < metrics.size(); ++i) of_baseline[i]->update(baseline, targets);
  };
  // A metric need not know how to merge, since rank 0 sees every row.
  std::deque<Message> unsent;  // by step
  const auto score_other_ranks = [&] {
    fetches.fetch();
    for (; !unsent.empty(); unsent.pop_front()) {
      for (Message& rank : gather_to_first(unsent.front())) {
        while (!rank.is_read())
          score({rank.take<size_t>(), rank.take_tensor(), rank.take_tensor(), rank.take_tensor(),
                 rank.take_all<int64_t>()});
      }
    }
  };
  const StepQueue queue(executor);
  const Epoch steps = loader.epoch(0);
  // A lone graph is one pack, which leaves all its room behind.
  const int64_t room = !queue.queues() || loader.examples().share_a_graph() ? INT64_MAX : queue.spare_bytes(steps);
  for (const Step& step : steps) {
    Message& rows = unsent.emplace_back();
    const auto fetch = [&](size_t head, const Tensor& outputs, const Pack& pack) {
      ScoredRows own{head, {}, pack.cpu_targets(), pack.baseline, {}};
      if (keep && heads.empty()) own.numbers = loader.examples().target_numbers(pack.draws);
      fetches.add(outputs, [&score, &rows, own = std::move(own)](const Tensor& on_cpu) mutable {
        if (Ranks::own() == 0) return score({own.head, on_cpu, own.targets, own.baseline, std::move(own.numbers)});
        rows.put(own.head).put_tensor(on_cpu).put_tensor(own.targets).put_tensor(own.baseline).put_all(own.numbers);
      });
    };
    const QueuedStep queued = queue.infer(step, [&](const Outputs& outputs, const Pack& pack) {
      if (heads.empty()) fetch(0, outputs.at(executor.model().heads()[0].name), pack);
      for (size_t head = 0; head < heads.size(); ++head) {
        const HeadRows own = labelled_rows(heads[head], outputs, pack);
        fetch(head, own.outputs, own.pack);
      }
      fetches.fetch_above(queue.queues() ? room : 0);
    });
    weight += queued.result.weight;
    if (!queue.queues()) {
      loss += queued.result.loss * queued.result.weight;
      score_other_ranks();
    } else if (queued.result.weight != 0) {
      fetches.add(queued.loss_sum, [&](const Tensor& sum) { loss += sum.item<double>(); });
    }
  }
  score_other_ranks();
  if (once_fetched) once_fetched();
  // Outputs that are NaN would otherwise pass for the first class.
  if (!std::isfinite(loss))
    warn(
        "a loss in evaluation is not finite, so that evaluation has no scores. Lower optimizer.lr, or look for extreme "
        "features.");

  Scores scores;
  for (size_t i = 0; i < metrics.size(); ++i)
    scores.push_back({metrics[i].name, std::isfinite(loss) ? running[i]->value() : NAN});
  scores.push_back({"loss", loss / weight});
  for (size_t i = 0; has_baseline && i < metrics.size(); ++i)
    scores.push_back({"last_value_" + metrics[i].name, of_baseline[i]->value()});
  return first_ranks_scores(scores);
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
