#pragma once

#include "graphfit/data/dataset.h"

namespace graphfit {

/// Tells datasets apart by their edges and columns. Of a mapped one, it reads only the start of each array.
std::string fingerprint_of(const Dataset& dataset);
/// Also if it was taken while sparse columns were dense.
bool has_fingerprint(Dataset dataset, const std::string& fingerprint);

}  // namespace graphfit
