#include "app/init/label_statistics.h"

#include <ATen/ATen.h>

#include "data/columns/categories.h"
#include "data/columns/columns.h"
#include "data/columns/sparse_columns.h"

namespace graphfit {
namespace {

/// The labels under each value of a column, in the order of the values.
struct LabelsByValue {
  double values = 0;
  double rows = 0;
  double within = 0;     ///< the variance among the rows of one value
  double total = 0;      ///< and among all
  double roughness = 0;  ///< near 0 if the mean changes smoothly with the value, and near 1 if their order is arbitrary
};

/// A class counts as 1 if it is the commonest, and as 0 otherwise.
LabelsByValue labels_by_value(const Draft& draft, const Column& column, const Tensor& is_counted) {
  if (!draft.labels.defined() || column.level != draft.level() ||
      draft.dataset.values(column).numel() != draft.labels.numel())
    return {};
  const Tensor codes = categorize(draft.dataset, column).codes;
  const Tensor is_known = is_counted & codes.ge(0) & ~draft.labels.isnan();
  Tensor labels = draft.labels.masked_select(is_known);
  if (labels.numel() < 50) return {};
  if (target_kind(draft.guess.task) == TargetKind::classes)
    labels = labels.eq(std::get<0>(labels.mode())).to(at::kDouble);
  const Tensor places =
      std::get<1>(at::_unique(codes.masked_select(is_known), /*sorted=*/true, /*return_inverse=*/true));
  const Tensor means = at::bincount(places, labels) / at::bincount(places);
  const auto values = static_cast<double>(means.numel());
  const auto rows = static_cast<double>(labels.numel());
  if (values < 3) return {};
  return {values, rows, (labels - means.take(places)).square().sum().item<double>() / (rows - values),
          labels.var().item<double>(), (at::diff(means).square().mean() / (2 * means.var())).item<double>()};
}

}  // namespace

bool groups_the_labels(const Draft& draft, const Column& column) {
  if (!draft.labels.defined() || is_sparse(draft.dataset, column) ||
      (column.type == ColumnType::numeric && !holds_whole_numbers(draft.dataset.values(column))))
    return false;
  const LabelsByValue own = labels_by_value(draft, column, ~draft.labels.isnan());
  const bool has_no_order =
      column.type != ColumnType::numeric || own.roughness > 0.5 || is_named_like_an_id(column.name);
  const double most_within = target_kind(draft.guess.task) == TargetKind::classes ? 0.05 : 1e-6;
  return own.values >= 30 && own.rows >= 1.5 * own.values && own.within < most_within * own.total && has_no_order &&
         (column.type == ColumnType::numeric || mean_words(column) < 3);
}

bool acts_as_codes(const Draft& draft, const Column& column) {
  // The F test takes rows as independent, which those of a group are not.
  if (draft.data.split && draft.data.split->group) return false;
  const LabelsByValue own = labels_by_value(draft, column, draft.is_training);
  const double f_ratio =
      ((own.rows - 1) * own.total - (own.rows - own.values) * own.within) / (own.values - 1) / own.within;
  return own.values >= 8 && own.rows >= 10 * own.values && f_ratio > 4 && own.roughness > 0.5;
}

double homophily(const Draft& draft) {
  if (draft.level() != Level::node || target_kind(draft.guess.task) != TargetKind::classes) return 0;
  const Tensor known = draft.labels.masked_fill(~draft.is_training, NAN);
  Tensor ends = at::stack({known.index_select(0, draft.graph().incoming().indices),
                           known.index_select(0, draft.graph().with_attributes({}).edge_targets())});
  ends = ends.index_select(1, (~ends.isnan().any(0)).nonzero().flatten()).to(at::kLong);
  if (ends.size(1) < 50) return 0;
  const auto by_chance = (at::bincount(ends.flatten()).to(at::kDouble) / ends.numel()).square().sum().item<double>();
  return (ends[0].eq(ends[1]).to(at::kDouble).mean().item<double>() - by_chance) / (1 - by_chance);
}

}  // namespace graphfit
