#pragma once

#include <set>

// Finding and converting a dataset's columns, for features and targets alike.

#include "graphfit/data/options.h"

namespace graphfit {

std::vector<std::string> column_names(const Dataset& dataset, std::optional<Level> level = std::nullopt);

/// As `Column::first_blank`: the column is of some kinds of node only, so its blanks need no word.
inline constexpr const char* expected_blanks = "other nodes";

/// In any letter case.
bool is_named(const Column& column, std::string_view name);

bool is_among(std::string_view name, const std::vector<std::string>& names);
/// For many such questions about one list.
std::set<std::string> in_lower_case(const std::vector<std::string>& names);
/// Such as "id", "account_id", "txId" or "ID_client".
bool is_named_like_an_id(std::string_view name);

/// Only an encoder reads these.
inline bool holds_sequences(ColumnType type) { return type == ColumnType::text || type == ColumnType::series; }

/// `key` is the option to blame.
void check_columns_exist(const Dataset& dataset, const std::vector<std::string>& names, std::string_view key);
/// Those of `data.exclude`, `data.missing` and `data.skewed`.
void check_named_columns(const Dataset& dataset, const DataOptions& options);

/// The column that a schema names.
const Column& require_column(const Dataset& dataset, const Column& wanted);

/// The type in `data.types`, which also applies to formats that store their own.
ColumnType type_of(const Column& column, const DataOptions& options);

/// [rows, width], with NaN for blanks.
Tensor numbers_of(const Dataset& dataset, const Column& column);

/// `values` of that column as float32. Throws if their width is not the schema's, or if one is infinite.
Tensor checked_floats(const Dataset& dataset, const Column& column, const Tensor& values, int64_t width);

/// "node 7", "graph benzene" or "edge a > b".
std::string row_name(const Dataset& dataset, Level level, int64_t row);

}  // namespace graphfit
