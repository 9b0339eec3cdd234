#include "train/yardsticks/bootstrap.h"

#include <cmath>
#include <numeric>

#include "core/muted_warnings.h"

namespace graphfit {
namespace {

constexpr int resamples = 200;
/// A larger part is resampled through a sample of it, so that this takes about a second.
constexpr int64_t most_resampled_rows = 10000;
constexpr int64_t most_resampled_outputs = 1 << 17;

/// The model's and the baseline's score for each comparison.
std::vector<std::pair<double, double>> scores_on(const KeptRows& kept, std::span<const int64_t> indices,
                                                 const std::vector<Comparison>& comparisons) {
  std::vector<std::pair<std::shared_ptr<Metric>, std::shared_ptr<Metric>>> metrics;
  metrics.reserve(comparisons.size());
  for (const Comparison& comparison : comparisons)
    metrics.emplace_back(comparison.for_model(), comparison.for_baseline());
  while (!indices.empty()) {
    const size_t count = std::min<size_t>(indices.size(), kept.rows_at_once());
    const KeptRows::Tensors some = kept.tensors(indices.first(count));
    for (const auto& [of_model, of_baseline] : metrics) {
      of_model->update(some.outputs, some.targets);
      of_baseline->update(some.baseline, some.targets);
    }
    indices = indices.subspan(count);
  }
  std::vector<std::pair<double, double>> scores;
  scores.reserve(metrics.size());
  for (const auto& [of_model, of_baseline] : metrics) scores.emplace_back(of_model->value(), of_baseline->value());
  return scores;
}

}  // namespace

std::shared_ptr<Metric> Comparison::for_model() const {
  std::shared_ptr<Metric> made = metric.make();
  made->set_cut(cut);
  return made;
}

std::shared_ptr<Metric> Comparison::for_baseline() const {
  std::shared_ptr<Metric> made = metric.make();
  made->set_cut({cut.positive, is_about_yes() ? -HUGE_VAL : 0});
  return made;
}

std::vector<Resampled> bootstrap(const KeptRows& kept, const std::vector<Comparison>& comparisons,
                                 const Clusters& clusters, RandomKey key) {
  std::vector<Resampled> results(comparisons.size());
  if (kept.size() == 0) return results;
  const KeptRows rows =
      kept.sample(std::clamp<int64_t>(most_resampled_outputs / std::ssize(kept[0].outputs), 256, most_resampled_rows));
  std::map<int64_t, std::vector<int64_t>> by_cluster;
  for (int64_t i = 0; i < rows.size(); ++i) by_cluster[clusters.of_row(rows[i].number)].push_back(i);
  std::vector<std::vector<int64_t>> members;
  members.reserve(by_cluster.size());
  for (auto& [cluster, own] : by_cluster) members.push_back(std::move(own));
  if (members.size() < 2) return results;
  // The spread of a score falls with the root of the number of clusters (the m out of n bootstrap).
  const double shrinking = rows.size() == kept.seen()
                               ? 1
                               : std::sqrt(static_cast<double>(members.size()) / static_cast<double>(clusters.count));

  const MutedWarnings muted;
  std::vector<int64_t> indices(rows.size());
  std::iota(indices.begin(), indices.end(), 0);
  const auto own = scores_on(rows, indices, comparisons);
  RandomStream random(key);
  for (int resample = 0; resample < resamples; ++resample) {
    indices.clear();
    for (size_t draw = 0; draw < members.size(); ++draw)
      std::ranges::copy(members[random.below(std::ssize(members))], std::back_inserter(indices));
    const auto scores = scores_on(rows, indices, comparisons);
    for (size_t i = 0; i < scores.size(); ++i) {
      results[i].model.push_back(shrinking * (scores[i].first - own[i].first));
      results[i].baseline.push_back(shrinking * (scores[i].second - own[i].second));
    }
  }
  // A sample that has missed a rare outcome shows no spread, though the whole part has one.
  for (Resampled& result : results) {
    if (rows.size() < kept.seen() && std::ranges::count(result.model, 0.0) == resamples) result = {};
  }
  return results;
}

}  // namespace graphfit
