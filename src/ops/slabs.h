#pragma once

#include <c10/util/FunctionRef.h>

#include "graphfit/core/tensor.h"

// A weight's gradient is small, and a sum over many rows. So the rows are cut into slabs, each with sums of its own,
// which are then added in order. The slabs follow from the shape alone, so no result depends on the threads.
namespace graphfit {

/// For rows that each take `multiplications`, and `elements` sums in a slab.
int64_t count_slabs(int64_t rows, int64_t multiplications, int64_t elements);

/// float32 [elements] Calls `work(slab, sums)` on all threads, with sums that are 0, and adds those up.
Tensor sum_over_slabs(int64_t slabs, int64_t elements, c10::function_ref<void(int64_t, float*)> work);

}  // namespace graphfit
