#pragma once

#include "graphfit/core/tensor.h"

namespace graphfit {

/// Whether targets are those of `TargetKind::sequence`.
inline bool are_sequences(const Tensor& targets) {
  return targets.dim() == 2 && targets.size(1) == 2 && !targets.is_floating_point();
}

/// `PackSize::targets` for some rows of targets on the CPU.
int64_t count_targets(const Tensor& targets, int64_t first, int64_t end);

}  // namespace graphfit
