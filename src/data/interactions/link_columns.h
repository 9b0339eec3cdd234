#pragma once

#include "graphfit/data/reader.h"
#include "io/table.h"

namespace graphfit {

struct LinkColumns {
  size_t source = 0;
  size_t target = 0;
  std::optional<size_t> relation{};
};

/// Those that `data.edges` names, or that have usual names, or else the first. Throws where they look mistaken.
LinkColumns find_link_columns(const Table& table, const ReadOptions& options);

/// Such as user and item, or head and tail.
bool has_usual_link_columns(const Table& table);

}  // namespace graphfit
