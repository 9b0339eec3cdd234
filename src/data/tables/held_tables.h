#pragma once

#include "data/tables/join.h"

namespace graphfit {

/// What `Dataset::format` calls them.
inline constexpr const char* held_format = "tables in memory";

/// Tables whose roles are known, under the options that would hold for their files.
Dataset join_held_tables(GraphTables tables, const ReadOptions& options);

}  // namespace graphfit
