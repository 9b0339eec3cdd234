#include "app/init/draft.h"

#include "app/init/label_statistics.h"
#include "core/fail.h"
#include "core/muted_warnings.h"
#include "core/tensors.h"
#include "core/text.h"
#include "data/columns/blanks.h"
#include "data/columns/categories.h"
#include "data/columns/columns.h"
#include "data/encoding/targets.h"
#include "data/splits/split.h"
#include "data/time/moments.h"

namespace graphfit {
namespace {

bool is_a_time(const std::string& text) {
  return parse_moment(text, DateOrder::day_first) || parse_moment(text, DateOrder::month_first);
}

bool is_named_like_a_time(const Column& column) {
  return (name_has(column, {"time", "date", "created", "updated"}) || lower_case(column.name).ends_with("_at") ||
          is_named(column, "ts")) &&
         !name_has(column, {"run", "elapsed", "duration", "total", "wait"});
}

bool all_lie_between(const Tensor& values, double least, double most) {
  return values.size(1) == 1 && values.isfinite().any().item<bool>() &&
         (values.isnan() | (values.gt(least) & values.lt(most))).all().item<bool>();
}

void declare_blanks(Draft& draft, const Column& column, const std::vector<std::string>& spellings,
                    const std::string& reason) {
  if (spellings.empty()) return;
  std::ranges::copy(spellings, std::back_inserter(draft.data.missing[column.name]));
  draft.explain("missing", fmt::format("in {} that {}", column.name, reason));
  blank_out(draft.dataset, {{column.name, spellings}});
}

/// Returns the examples' own time: the first that is never blank, and does not tell an age.
const Column* find_times(Draft& draft) {
  const Column* own = nullptr;
  for (const Column& column : draft.dataset.columns) {
    const auto given = draft.data.types.find(column.name);
    const bool is_time =
        given != draft.data.types.end() ? given->second == ColumnType::time : holds_times(draft.dataset, column);
    // A spreadsheet counts days from 1900. They give the order, and stay numbers.
    const bool counts_days = column.type == ColumnType::numeric && is_named_like_a_time(column) &&
                             all_lie_between(draft.dataset.values(column), 25000, 60000);
    if ((!is_time && !counts_days) || &column == draft.guess.target) continue;
    if (is_time) draft.times.push_back(&column);
    std::vector<std::string> words;
    std::ranges::copy_if(column.categories, std::back_inserter(words),
                         [](const std::string& cell) { return cell.find_first_of("0123456789") == std::string::npos; });
    if (words.size() <= 10) declare_blanks(draft, column, words, "is no time");
    const Tensor times = times_of(draft.dataset, column, draft.data.dates).utc;
    if (own != nullptr || column.level != draft.level() || name_has(column, {"birth", "born", "dob"}) ||
        times.isnan().any().item<bool>())
      continue;
    if ((counts_days || times.max().item<double>() > 86400) && std::get<0>(at::_unique(times)).numel() >= 20)
      own = &column;
  }
  return own;
}

/// Returns the names of its classes, if it has any.
std::vector<std::string> read_labels(Draft& draft, const Column& target) {
  draft.data.target = {target.name};
  draft.explain("target", draft.guess.others.empty()
                              ? "a blank is unlabelled"
                              : fmt::format("a guess; it could also be {}", fmt::join(draft.guess.others, ", ")));
  if (target_kind(draft.guess.task) != TargetKind::classes) {
    const Tensor values = draft.dataset.values(target);
    draft.examples = is_labelled(values).sum().item<int64_t>();
    draft.labels = values.select(1, 0).to(at::kDouble);
    return {};
  }
  std::vector<std::string> unknown;
  std::ranges::copy_if(target.categories, std::back_inserter(unknown), means_unlabelled);
  if (target.categories.size() >= unknown.size() + 2)
    declare_blanks(draft, target, unknown, "seems to mean unlabelled");
  const Categories classes = categorize(draft.dataset, target);
  draft.guess.reason = fmt::format("the target has {} classes", classes.names.size());
  draft.examples = classes.codes.ge(0).sum().item<int64_t>();
  draft.labels = classes.codes.to(at::kDouble).masked_fill_(classes.codes.lt(0), NAN);
  return classes.names;
}

void choose_split(Draft& draft, const Column* time) {
  std::optional<SplitOptions>& split = draft.data.split;
  if (split || own_split(draft.dataset, draft.level()) != nullptr) return;
  const auto group = std::ranges::find_if(draft.dataset.columns, [&](const Column& column) {
    return &column != draft.guess.target && std::ranges::count(draft.times, &column) == 0 &&
           groups_the_labels(draft, column);
  });
  const bool has_groups = group != draft.dataset.columns.end();
  if (time != nullptr && !has_groups) {
    split = {.train = 0.7, .val = 0.15, .test = 0.15, .time = time->name};
    return draft.explain("split", "in time order, so that no score comes from knowing the future");
  }
  split.emplace();
  if (has_groups) {
    split->group = group->name;
    draft.explain("split", fmt::format("all rows of a {} have one label, so only new ones are a test", group->name));
  }
  const int64_t independent = has_groups ? std::ssize(categorize(draft.dataset, *group).names) : draft.examples;
  if (independent < 1000 && independent >= 20 && draft.examples < 20000) {
    split->val = 0.15;
    split->folds = 5;
    draft.explain("split", "there are few examples, so each is tested in one of five runs");
  } else if (!has_groups) {
    draft.explain("split", "at random; {group: COLUMN} would keep related rows together");
  }
}

void choose_positive(Draft& draft, const std::vector<std::string>& classes) {
  const auto counts =
      to_vector<int64_t>(at::bincount(draft.labels.masked_select(draft.is_training).to(at::kLong), {}, 2));
  std::optional<std::string>& named = draft.data.positive;
  const Schema schema{
      draft.guess.task,
      {{.column = {.name = draft.data.target[0], .categories = classes}, .positive = named.value_or("")}},
      counts};
  const int64_t positive = schema.positive_class().value();
  draft.positive_share =
      static_cast<double>(counts[positive]) / static_cast<double>(std::max<int64_t>(counts[0] + counts[1], 1));
  named = named.value_or(classes[positive]);
  draft.explain("positive", fmt::format("{:.3g}% of the training labels; precision and recall are about this class",
                                        100 * *draft.positive_share));
}

}  // namespace

bool holds_times(const Dataset& dataset, const Column& column) {
  if (column.type != ColumnType::numeric)
    return column.type != ColumnType::series &&
           10 * std::ranges::count_if(some_values(column), is_a_time) > 9 * std::ssize(some_values(column));
  // From 1979 to 2096, in any of the units, or days such as 20240305.
  const auto is_in_unit = [&](double ticks) {
    return all_lie_between(dataset.values(column), 3e8 * ticks, 4e9 * ticks);
  };
  return is_named_like_a_time(column) && (std::ranges::any_of(std::array{1.0, 1e3, 1e6, 1e9}, is_in_unit) ||
                                          all_lie_between(dataset.values(column), 1.9e7, 2.1e7));
}

void choose_examples(Draft& draft) {
  if (draft.is_over_time()) return;
  const Column* time = find_times(draft);
  draft.examples = draft.training_examples = draft.graph().num_edges();
  const std::vector<std::string> classes =
      draft.guess.target != nullptr ? read_labels(draft, *draft.guess.target) : std::vector<std::string>();
  choose_split(draft, time);
  if (draft.guess.target == nullptr) return;

  const Tensor targets =
      classes.empty() ? draft.labels.to(at::kFloat).unsqueeze(1) : draft.labels.nan_to_num(-1).to(at::kInt);
  const MutedWarnings muted;  // train gives them
  const Tensor split =
      split_rows(draft.dataset, draft.level(), TaskRecipe(draft.guess.task)->strata(targets), draft.data, 0);
  draft.is_training = split.eq(static_cast<int>(train_part)) & ~draft.labels.isnan();
  draft.training_examples = draft.is_training.sum().item<int64_t>();
  if (classes.size() == 2) choose_positive(draft, classes);
}

}  // namespace graphfit
