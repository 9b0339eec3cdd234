#include "train/yardsticks/held_out.h"

#include <cmath>
#include <ranges>

#include "core/tensors.h"
#include "io/scratch.h"

namespace graphfit {
namespace {

/// NaN if it has no meaning for this kind.
double error_of_row(TargetKind kind, const KeptRows::Row& row) {
  if (kind == TargetKind::sequence) return row.outputs[0] / (row.target[1] + 1);
  if (kind == TargetKind::classes) {
    const double of_truth = row.outputs[std::llround(row.target[0])];
    double odds_against = -1;
    for (const double output : row.outputs) odds_against += std::exp(output - of_truth);
    return odds_against;
  }
  if (!is_decision(kind) && kind != TargetKind::values) return NAN;
  double largest = NAN;
  for (size_t i = 0; i < std::min(row.outputs.size(), row.target.size()); ++i) {
    if (std::isnan(row.target[i])) continue;
    largest = std::fmax(largest, kind == TargetKind::values ? std::abs(row.outputs[i] - row.target[i])
                                                            : row.outputs[i] * (1 - 2 * row.target[i]));
  }
  return largest;
}

}  // namespace

HeldOut::HeldOut(Part part, TargetKind kind, std::optional<Baseline> baseline, std::vector<Comparison> comparisons)
    : part_(part), kind_(kind), baseline_(std::move(baseline)), comparisons_(std::move(comparisons)) {
  for (const Comparison& comparison : comparisons_) of_baseline_.push_back(comparison.for_baseline());
}

void HeldOut::add(const ScoredRows& rows) {
  if (comparisons_.empty() || rows.outputs.dim() != 2 || rows.targets.dim() > 2 || rows.outputs.numel() == 0) return;
  if (kept_.seen() == 0) kept_ = KeptRows(rows);
  for (int64_t first = 0; first < rows.outputs.size(0); first += kept_.rows_at_once())
    add_some(rows, first, std::min(first + kept_.rows_at_once(), rows.outputs.size(0)));
}

void HeldOut::add_some(const ScoredRows& rows, int64_t first, int64_t end) {
  const auto in_doubles = [&](const Tensor& values) {
    return heap_copy(values.slice(0, first, end), at::kDouble).view({end - first, -1});
  };
  const auto row_of = [&](const Tensor& values, int64_t row) {
    return elements<double>(values).subspan((row - first) * values.size(1), values.size(1));
  };
  const Tensor outputs = in_doubles(rows.outputs);
  const Tensor targets = in_doubles(rows.targets);
  const Tensor guesses = in_doubles(rows.baseline.defined() ? rows.baseline : rows.outputs);
  for (int64_t i = first; i < end; ++i) {
    const int64_t number = std::ssize(rows.numbers) == rows.outputs.size(0) ? rows.numbers[i] : kept_.seen();
    if (baseline_ && baseline_->guess) baseline_->guess(part_, number, row_of(targets, i), row_of(guesses, i));
    const KeptRows::Row row{number, row_of(outputs, i), row_of(guesses, i), row_of(targets, i)};
    kept_.offer(row);
    if (!rows.numbers.empty()) rank_among_worst(row, rows);
  }
  let_pages_go(rows.outputs.slice(0, first, end));
  if (!baseline_) return;
  const Tensor as_outputs = heap_copy(guesses, rows.outputs.scalar_type());
  for (const auto& metric : of_baseline_) metric->update(as_outputs, rows.targets.slice(0, first, end));
}

void HeldOut::rank_among_worst(const KeptRows::Row& row, const ScoredRows& like) {
  constexpr size_t most = 20;
  const std::pair rank(error_of_row(kind_, row), -row.number);
  if (std::isnan(rank.first) || (worst_.size() == most && rank <= worst_.begin()->first)) return;
  worst_.try_emplace(rank, like).first->second.append(row);
  if (worst_.size() > most) worst_.erase(worst_.begin());
}

double HeldOut::baseline_score(size_t comparison) const {
  return baseline_ && kept_.seen() > 0 ? of_baseline_.at(comparison)->value() : NAN;
}

std::vector<KeptRows::Row> HeldOut::worst() const {
  std::vector<KeptRows::Row> rows;
  rows.reserve(worst_.size());
  for (const auto& own : std::views::reverse(worst_)) rows.push_back(own.second[0]);
  return rows;
}

}  // namespace graphfit
