#pragma once

#include "data/splits/split.h"
#include "data/tables/table_files.h"

namespace graphfit {

/// A table with a row for each pair or triple, and the part that all its rows are in, if its name tells.
struct LinkTable {
  std::shared_ptr<const Table> rows;
  std::optional<Part> part{};
};

/// Those that `data.split.files` or `data.edges.file` names, or else those of `names` that are named like parts, or
/// else the only one. `place` is what messages call the data.
std::vector<std::pair<std::string, std::optional<Part>>> choose_link_tables(const std::vector<std::string>& names,
                                                                            const ReadOptions& options,
                                                                            const std::string& place);

/// Tables with or without a header, or lines of a source and all its targets.
std::vector<LinkTable> read_link_files(const TableFiles& files, const ReadOptions& options);

}  // namespace graphfit
