#pragma once

#include "graphfit/data/dataset.h"

namespace graphfit {

/// Tells datasets apart by their edges and columns. Of a mapped one, it reads only the start of each array.
std::string fingerprint_of(const Dataset& dataset);
/// Whether it was taken of this dataset while its sparse columns were dense.
bool is_of_dense_form(const std::string& fingerprint, Dataset dataset);

}  // namespace graphfit
