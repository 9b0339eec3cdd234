#pragma once

// `data.missing`. A spelling that is a number also matches that number as it is otherwise written.

#include "graphfit/data/reader.h"
#include "io/table.h"

namespace graphfit {

/// Before types are inferred, so that a word among numbers can be a blank.
Table with_blanks(const Table& table, const Blanks& missing);

/// For the formats that store their own types.
void blank_out(Dataset& dataset, const Blanks& missing);

}  // namespace graphfit
