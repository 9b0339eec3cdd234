#pragma once

#include <vector>

#include "graphfit/data/reader.h"
#include "io/csv.h"

namespace graphfit {

/// Adds the columns of `table` other than `skipped`, with the given or inferred types. Row i of each column is row
/// `order[i]` of the table.
void add_csv_columns(DatasetBuilder& builder, const CsvTable& table, Level level, const std::vector<int64_t>& order,
                     const std::vector<std::optional<size_t>>& skipped, const ColumnTypes& types);

/// Whether a cell in a column of numbers is one of the usual marks for a gap.
bool means_missing(std::string_view cell);

}  // namespace graphfit
