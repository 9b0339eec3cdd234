#pragma once

#include "data/columns/text_index.h"
#include "data/related/related_data.h"
#include "graphfit/data/reader.h"

namespace graphfit {

/// Finds a table's rows by their keys. The table must outlive it.
class KeyIndex {
 public:
  /// Throws unless each row has a key of its own, or `repair` lets the first count.
  KeyIndex(const RelatedData::Nodes& table, const Repairs& repair);

  /// -1 if no row has it.
  int64_t find(std::string_view key) const { return index_.find(key); }
  /// int32 [cells], with -1 for those that `report` counts.
  Tensor rows_of(const Keys& cells, RelatedData::Link& report) const;

 private:
  TextIndex index_;
};

/// In the order of their first mention, with no blank.
Keys distinct_keys(const std::vector<Keys>& columns);

}  // namespace graphfit
