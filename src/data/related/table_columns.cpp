#include "data/related/table_columns.h"

#include <numeric>

#include "core/fail.h"
#include "core/long_vector.h"
#include "core/text.h"
#include "data/columns/blanks.h"
#include "data/columns/columns.h"
#include "data/tables/column_types.h"
#include "data/tables/key_columns.h"

namespace graphfit {

std::vector<std::string> names_in_table(const std::vector<std::string>& names, const std::string& table) {
  const std::string prefix = lower_case(table) + '.';
  std::vector<std::string> own = names;
  for (std::string& name : own) {
    if (lower_case(name).starts_with(prefix)) name.erase(0, prefix.size());
  }
  return own;
}

TableColumns::TableColumns(const TableSource& source, const std::string& spelling, std::string name,
                           const ReadOptions& options)
    : table_(source.read(spelling)),
      options_{.types = entries_of_table(options.types, name),
               .exclude = names_in_table(options.exclude, name),
               .dates = options.dates},
      name_(std::move(name)) {
  if (!options.missing.empty())
    table_ = std::make_shared<Table>(with_blanks(*table_, entries_of_table(options.missing, name_)));
}

size_t TableColumns::take(const std::string& column, const std::string& key) {
  return *taken_.emplace_back(named_column(*table_, column, key));
}

Keys TableColumns::keys(size_t column) const {
  return Keys::of(rows(), [&](int64_t row) { return plain_key(table_->cell(row, column)); });
}

Times TableColumns::times(size_t column) const {
  const auto cell = [&](int64_t row) {
    return means_missing(table_->cell(row, column)) ? "" : table_->cell(row, column);
  };
  Times times = times_of({rows(), cell, [&](int64_t row) { return table_->place(row); }, table_->header()[column]},
                         options_.dates);
  times.utc.nan_to_num_(INFINITY, INFINITY);
  return times;
}

Dataset TableColumns::rest(const std::optional<std::vector<std::string>>& wanted, bool is_strict) const {
  std::vector<std::string> typed;
  for (const auto& [name, type] : options_.types) typed.push_back(name);
  // A stored run types what it reads, and calls the rest text.
  const bool reads_only_typed =
      options_.types.contains("*") && options_.types.at("*") == ColumnType::text && !is_strict;
  const std::vector<std::string>& header = table_->header();
  LongVector<int64_t> order(rows());
  std::iota(order.begin(), order.end(), 0);

  DatasetBuilder builder;
  std::vector<std::optional<size_t>> skipped = taken_;
  const auto add = [&](const std::vector<std::optional<size_t>>& others) {
    add_table_columns(builder, *table_, Level::node, order, others, options_);
  };
  std::vector<size_t> doubtful;
  for (size_t column = 0; column < header.size(); ++column) {
    if (is_among(header[column], typed) || (wanted && is_among(header[column], *wanted))) continue;
    const bool is_read = !wanted && !reads_only_typed && std::ranges::count(taken_, column) == 0;
    if (is_read && is_strict) continue;
    if (is_read) doubtful.push_back(column);
    skipped.emplace_back(column);
  }
  add(skipped);
  for (const size_t column : doubtful) {
    std::vector<std::optional<size_t>> others(header.size());
    for (size_t other = 0; other < header.size(); ++other)
      others[other] = other == column ? std::nullopt : std::optional(other);
    try {
      add(others);
    } catch (const InputError& error) {
      warn(fmt::format("{} Until then, {}.{} is left out.", error.what(), name_, header[column]));
    }
  }
  Dataset dataset = rows_with(std::move(builder), rows(), table_->name());
  std::ranges::stable_sort(dataset.columns, {}, [&](const Column& column) { return table_->find(column.name); });
  return dataset;
}

}  // namespace graphfit
