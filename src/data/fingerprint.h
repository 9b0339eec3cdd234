#pragma once

#include "graphfit/data/dataset.h"

namespace graphfit {

/// Tells datasets apart by their edges and columns. Of a mapped one, it reads only the start of each array.
std::string fingerprint_of(const Dataset& dataset);

}  // namespace graphfit
