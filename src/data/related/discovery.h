#pragma once

// Guesses of how tables are related. `init` writes them into a config, so no run's meaning depends on them.

#include "data/related/table_source.h"

namespace graphfit {

struct FoundTables {
  std::map<std::string, RelatedTable> tables{};
  std::map<std::string, std::string> reasons{};  ///< by table
  std::vector<std::string> left_out{};
  /// Whether they are more than nodes, edges and labels, which one graph holds as well.
  bool are_a_database = false;
};

/// From what the source declares, the names of columns, and the values of the first rows. Tables that no link reaches
/// are left out, unless all are.
FoundTables find_related_tables(const TableSource& source);

}  // namespace graphfit
