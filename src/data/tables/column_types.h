#pragma once

#include <optional>
#include <span>
#include <vector>

#include "graphfit/data/reader.h"
#include "io/table.h"

namespace graphfit {

/// Adds each column but the `skipped`, with its given or inferred type. `order` has a row of the table, or -1, for each
/// of the dataset's.
void add_table_columns(DatasetBuilder& builder, const Table& given, Level level, std::span<const int64_t> order,
                       const std::vector<std::optional<size_t>>& skipped, const ReadOptions& options);

/// The usual ways to write a gap among numbers.
bool means_missing(std::string_view cell);

}  // namespace graphfit
