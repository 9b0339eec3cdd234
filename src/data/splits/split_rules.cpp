#include "data/splits/split_rules.h"

#include <cmath>

#include "core/fail.h"
#include "core/tensors.h"
#include "core/text.h"
#include "data/columns/columns.h"
#include "data/related/related_data.h"
#include "data/time/moments.h"
#include "graphfit/core/random.h"

namespace graphfit {
namespace {

/// The rows in a random order, with each stratum spread evenly along it, so that any stretch is a stratified sample.
std::vector<int64_t> stratified_order(const Tensor& strata, RandomKey key) {
  std::map<int32_t, std::vector<int64_t>> members;
  const auto groups = elements<const int32_t>(strata);
  for (int64_t row = 0; row < std::ssize(groups); ++row) {
    if (groups[row] >= 0) members[groups[row]].push_back(row);
  }
  RandomStream random(key);
  std::vector<std::pair<double, int64_t>> line;
  for (auto& [stratum, rows] : members) {
    random.shuffle(rows);
    const double shift = random.uniform();
    for (size_t i = 0; i < rows.size(); ++i)
      line.emplace_back((static_cast<double>(i) + shift) / static_cast<double>(rows.size()), rows[i]);
  }
  std::ranges::sort(line);
  std::vector<int64_t> order(line.size());
  std::ranges::transform(line, order.begin(), [](const auto& point) { return point.second; });
  return order;
}

RandomKey split_key(const SplitOptions& options, uint64_t seed) {
  return RandomKey(options.seed.value_or(seed)).with("split");
}

/// Each part is a stretch of `order`.
Tensor cut_into_parts(std::vector<int64_t> order, int64_t rows, const SplitOptions& options) {
  const int64_t count = std::ssize(order);
  const auto share = [&](double fraction) { return std::llround(fraction * static_cast<double>(count)); };
  std::array<std::pair<Part, int64_t>, 3> ends{{{train_part, share(options.train)},
                                                {val_part, share(options.train + options.val)},
                                                {test_part, share(options.train + options.val + options.test)}}};
  if (const int64_t folds = options.folds.value_or(0); folds > 0) {
    if (count < folds) fail("data.split: {} folds need as many labelled examples, but there are {}.", folds, count);
    const int64_t fold = options.fold.value_or(0);
    const int64_t tested = (fold + 1) * count / folds - fold * count / folds;
    std::ranges::rotate(order, order.begin() + fold * count / folds);
    ends = {{{test_part, tested}, {val_part, tested + share(options.val)}, {train_part, count}}};
  }

  Tensor split = at::full({rows}, -1, at::kChar);
  const auto parts = elements<int8_t>(split);
  int64_t next = 0;
  for (const auto& [part, end] : ends) {
    for (; next < std::min(end, count); ++next) parts[order[next]] = part;
  }
  return split;
}

/// Cuts the rows in the order of their `keys`, float64 [rows]. Those with the same key go where their middle one does.
Tensor cut_between_keys(const Tensor& strata, const Tensor& keys, const SplitOptions& options) {
  const auto key = elements<const double>(keys);
  std::vector<int64_t> order = to_vector<int64_t>(strata.ge(0).nonzero());
  std::ranges::stable_sort(order, {}, [&](int64_t row) { return key[row]; });
  Tensor split = cut_into_parts(order, strata.numel(), options);
  const auto parts = elements<int8_t>(split);
  for (size_t first = 0, end = 0; first < order.size(); first = end) {
    while (end < order.size() && key[order[end]] == key[order[first]]) ++end;
    const int8_t part = parts[order[(first + end - 1) / 2]];
    for (size_t i = first; i < end; ++i) parts[order[i]] = part;
  }
  return split;
}

void check_parts_are_filled(const Tensor& split, const std::array<bool, 3>& is_wanted, std::string_view cause) {
  for (const auto& [part, name] : {std::pair(train_part, "training"), {val_part, "validation"}, {test_part, "test"}}) {
    if (is_wanted.at(part) && !split.eq(static_cast<int>(part)).any().item<bool>())
      fail("data.split: leaves the {} part empty, since {}.", name, cause);
  }
}

std::array<bool, 3> parts_with_a_share(const SplitOptions& options) {
  return {options.train > 0, options.val > 0, options.test > 0};
}

}  // namespace

Tensor random_split(const Tensor& strata, const SplitOptions& options, uint64_t seed) {
  return cut_into_parts(stratified_order(strata, split_key(options, seed)), strata.numel(), options);
}

Tensor split_by_group(const Tensor& strata, const Tensor& groups, const SplitOptions& options, uint64_t seed) {
  const int64_t rows = strata.numel();
  const Tensor numbers = at::where(groups.ge(0), groups.to(at::kLong) + rows, at::arange(rows));
  const auto [distinct, own] = at::_unique(numbers, /*sorted=*/true, /*return_inverse=*/true);
  const Tensor of_groups = at::full({distinct.numel()}, -1, at::kInt).scatter_reduce_(0, own, strata, "amax");
  const Tensor order = to_tensor(stratified_order(of_groups, split_key(options, seed)));
  const Tensor places =
      at::zeros({distinct.numel()}, at::kDouble).index_copy_(0, order, at::arange(order.numel(), at::kDouble));
  Tensor split = cut_between_keys(strata, places.index_select(0, own), options);
  check_parts_are_filled(split, parts_with_a_share(options),
                         fmt::format("\"{}\" has only {}, or a few large ones. Give that part a larger share",
                                     *options.group, counted(order.numel(), "group")));
  return split;
}

Tensor starts_and_times(const Dataset& dataset, const Column& column, const Tensor& strata, const DataOptions& data) {
  const bool is_of_questions = dataset.related && is_named(column, dataset.related->questions.time_column);
  const Times times = is_of_questions ? dataset.related->questions.times : times_of(dataset, column, data.dates);
  if (const Tensor untimed = (times.utc.isnan() & strata.ge(0)).nonzero(); untimed.numel() > 0) {
    fail("data.split.time: \"{}\" is blank at {} of {}. Fill it in, or leave its target blank too.", column.name,
         row_name(dataset, column.level, untimed[0].item<int64_t>()), dataset.name);
  }
  const auto start_of = [&](const char* key, const std::optional<std::string>& start) -> double {
    if (!start) return NAN;
    if (const auto moment = times.parse_option(*start)) return moment->utc;
    fail("data.split.{}: {} is neither a fraction nor a time. Write it like 2024-05 or 2024-05-01.", key,
         excerpt(*start));
  };
  return at::cat({to_tensor<double>({start_of("val", data.split->val_start), start_of("test", data.split->test_start)}),
                  times.utc});
}

Tensor split_by_time(const Tensor& starts_and_times, const Tensor& strata, const SplitOptions& options) {
  const Tensor times = starts_and_times.slice(0, 2);
  if (!options.val_start && !options.test_start) {
    Tensor split = cut_between_keys(strata, times, options);
    check_parts_are_filled(
        split, parts_with_a_share(options),
        fmt::format("\"{}\" has too few different times. Give that part a larger share", *options.time));
    return split;
  }
  Tensor split = at::zeros({strata.numel()}, at::kChar);
  for (const Part part : {val_part, test_part})
    split.masked_fill_(times.ge(starts_and_times[part - val_part]), static_cast<int>(part));
  check_parts_are_filled(
      split.masked_fill_(strata.lt(0), -1), {true, options.val_start.has_value(), options.test_start.has_value()},
      fmt::format("no labelled row has such a \"{}\". Check val and test, which say where those parts start",
                  *options.time));
  return split;
}

}  // namespace graphfit
