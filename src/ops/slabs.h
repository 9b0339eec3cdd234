#pragma once

#include <c10/util/FunctionRef.h>

#include "graphfit/core/tensor.h"

namespace graphfit {

/// A weight's gradient is small, and a sum over many rows. So the rows are cut into slabs, each with float32 sums of
/// its own, which are then added in order. The slabs follow from the shape alone, so no result depends on the threads.
class Slabs {
 public:
  /// A row takes `multiplications`, and each slab has `elements` sums.
  static int64_t count_for(int64_t rows, int64_t multiplications, int64_t elements);

  Slabs(int64_t count, int64_t elements);

  /// Calls `work(slab, sums)` on all threads, with sums that are 0.
  void share(c10::function_ref<void(int64_t, float*)> work) const;
  /// The same with each slab's part of 0 to before `rows`.
  void share(int64_t rows, c10::function_ref<void(int64_t, int64_t, float*)> work) const;

  /// Adds `count` totals, from element `first` on.
  void add_totals(int64_t first, int64_t count, float* to) const;
  Tensor totals(int64_t first, at::IntArrayRef shape) const;

 private:
  int64_t count_;
  int64_t stride_;
  Tensor sums_;
};

}  // namespace graphfit
