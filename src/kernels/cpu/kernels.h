#pragma once

#include <string>
#include <vector>

#include "kernels/arguments.h"

/// Each kernel computes the rows [begin, end) on the calling thread, with the best SIMD target of this processor.
/// Every output has one writer and a fixed order of summation, so results do not depend on how rows are shared out.
namespace graphfit::kernels::cpu {

void run(const Spmm& args, int64_t begin, int64_t end);
/// The same into `rows`, which start with row `begin` and stay in the cache.
void run(const Spmm& args, int64_t begin, int64_t end, void* rows);
/// In float32: adds the transpose of the rows [begin, end), times x, to y's rows [first_column, end_column). x starts
/// with row `begin`.
void add_transposed(const Spmm& args, int64_t begin, int64_t end, int64_t first_column, int64_t end_column);
void run(const EntryDots& args, int64_t begin, int64_t end);
void run(const Extreme& args, int64_t begin, int64_t end);
void run(const ExtremeGradient& args, int64_t begin, int64_t end);
void run(const EdgeTerms& args, int64_t begin, int64_t end);
void run(const SoftmaxStatistics& args, int64_t begin, int64_t end);
void run(const Epilogue& args, int64_t begin, int64_t end);
void run(const NormColumns& args, int64_t begin, int64_t end);  // its rows are columns
void run(const Dropout& args, int64_t begin, int64_t end);
void run(const CellStep& args, int64_t begin, int64_t end);

/// In float32, with `passes` [rows, width] for where a ReLU and that dropout together let x through. The first does
/// both and writes `passes`; the second scales x by what it says.
void rectify_and_drop(const Dropout& args, uint8_t* passes);
void scale_passed(const Dropout& args, const uint8_t* passes);

/// The first row of part `part` when the rows are cut into `parts` of about equal work.
int64_t balanced_start(const Pattern& pattern, Types types, int64_t part, int64_t parts);

/// The SIMD targets that are both compiled in and supported here, best first.
std::vector<std::string> simd_targets();
/// Restricts the kernels to one of `simd_targets()`; an empty name lifts the restriction.
void use_simd_target(const std::string& name);

}  // namespace graphfit::kernels::cpu
