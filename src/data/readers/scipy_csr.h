#pragma once

#include "graph/sparse_rows.h"
#include "graphfit/data/reader.h"

namespace graphfit {

/// A SciPy CSR matrix, after checking every index.
SparseRows checked_csr(const std::string& name, int64_t rows, int64_t columns, const Tensor& offsets,
                       const Tensor& indices, const Tensor& values);
/// The row of each entry of such a matrix, after the same checks.
Tensor entry_rows(const std::string& name, int64_t rows, int64_t columns, const Tensor& offsets, const Tensor& indices);

/// Adds the first node column, "features". It stays sparse if it may, is mostly zeros, and would be large otherwise.
void add_features(Dataset& dataset, const std::string& name, const SparseRows& features, const ReadOptions& options);

}  // namespace graphfit
