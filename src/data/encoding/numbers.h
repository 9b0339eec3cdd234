#pragma once

// Numeric features. `is_training` is a bool for each of the column's rows.

#include "graphfit/data/options.h"
#include "graphfit/data/schema.h"

namespace graphfit {

/// Whether a few large values would squeeze all the others together.
bool is_skewed(const Tensor& values);
/// The first decile of the sizes that are not 0. Above it, asinh(x / unit) is nearly a logarithm.
double unit_of(const Tensor& values);
/// That function, or for the unit 0 the values as they are.
Tensor tamed(const Tensor& values, double unit);

/// Fills in a feature that has only its column.
void fit_numbers(Schema::Feature& feature, const Dataset& dataset, const DataOptions& options,
                 const Tensor& is_training);

/// float32 [rows, width], and one more column if it flags blanks.
Tensor encode_numbers(const Dataset& dataset, const Schema::Feature& feature, Repairs::BlankNumbers remedy);

}  // namespace graphfit
