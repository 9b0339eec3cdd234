#pragma once

#include <vector>

#include "graphfit/batching/options.h"
#include "graphfit/data/examples.h"

namespace graphfit {

/// "5 nodes, 8 edges", and the tokens if there are any.
std::string describe_size(const PackSize& size);

bool fits_counts(const PackSize& size, const BatchOptions& options);
/// The same whatever its tokens, which are encoded in chunks anyway.
bool fits_without_streaming(PackSize size, const BatchOptions& options);

/// The examples that break a cap on their own, in order. Throws `DoesNotFit` if there are any and they may not be
/// skipped, or if that would leave none.
std::vector<int64_t> find_oversized(const Examples& examples, const BatchOptions& options,
                                    const std::string& why_cannot_stream = "");

}  // namespace graphfit
