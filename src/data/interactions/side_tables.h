#pragma once

#include "data/related/keys.h"
#include "data/related/table_source.h"
#include "graphfit/data/dataset.h"

namespace graphfit {

/// A table that describes the sources, the targets, or both.
struct SideTable {
  std::string name;
  std::array<bool, 2> is_of_side{};
  Keys keys;
  Dataset columns;

  /// Adds its columns as TABLE.COLUMN. `rows` is int64 [nodes], with -1 for a node that it does not describe.
  void add_columns(DatasetBuilder& builder, const Tensor& rows) const;
};

/// The entry of `data.tables` whose rows are the links.
const std::pair<const std::string, RelatedTable>& table_of_links(const ReadOptions& options);

/// Those that its two links point to, and that have a file.
std::vector<SideTable> read_side_tables(const TableSource& source, const ReadOptions& options);

}  // namespace graphfit
