#pragma once

#include <vector>

#include "graphfit/core/tensor.h"

// `codes` is int32 [rows, columns] with -1 for a blank, and `counts` has the number of categories in each column.
namespace graphfit {

/// [rows, all categories] Each column one-hot. A blank is all zeros.
Tensor one_hot_categories(const Tensor& codes, const std::vector<int64_t>& counts, at::ScalarType dtype);

/// int64 [rows, columns] Each code's number among all categories. A blank's is one past the last.
Tensor number_categories(const Tensor& codes, const std::vector<int64_t>& counts);

/// The same on the CPU, into the last columns of `rows`, which is contiguous and in float32 or float64. The others
/// become 0.
void write_one_hot(const Tensor& codes, const std::vector<int64_t>& counts, const Tensor& rows);

}  // namespace graphfit
