#pragma once

#include "io/arrow_abi.h"
#include "io/stored_column.h"

namespace graphfit {

/// Nothing for a type that means nothing to a model, such as a struct or bytes.
std::optional<StoredColumn::Kind> kind_of_arrow(const ArrowSchema& type);

/// `count` rows from `first` on, into a column of that kind.
void append_arrow(StoredColumn& column, const ArrowSchema& type, const ArrowArray& array, int64_t first, int64_t count);

}  // namespace graphfit
