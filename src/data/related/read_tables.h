#pragma once

#include "data/related/related_data.h"
#include "data/related/table_source.h"

namespace graphfit {

/// What `Dataset::format` calls them.
inline constexpr const char* related_format = "related tables";

/// The tables of `options.tables`, joined by their links, with the questions of `options.examples`.
Dataset read_related(const TableSource& source, const ReadOptions& options);

}  // namespace graphfit
