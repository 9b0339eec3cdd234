#pragma once

#include "kernels/arguments.h"

namespace graphfit::kernels {

/// GAT with neither edge features nor dropout, in float32 on the CPU. Each direction reads each edge's far row once.
struct FusedGat {
  enum class Pass {
    forward,    ///< by target; writes `y` and the first three parts of `statistics`
    alignment,  ///< by target; writes the fourth
    backward,   ///< by source, over the transposed pattern with its ids; writes the gradients
  };
  /// For each target, [4, heads]: its own part of the score, its largest score, the inverse of its sum of powers, and
  /// <y, its gradient>. They lie together, so that backward finds them in one cache line.
  static constexpr int64_t statistics_parts = 4;

  Types types;
  Pattern pattern;
  Pass pass = Pass::forward;
  const float* target = nullptr;  ///< [targets, heads]
  const float* source = nullptr;  ///< [sources, heads]
  const float* value = nullptr;   ///< [sources, width]
  float* statistics = nullptr;
  float* y = nullptr;  ///< [targets, width]
  const float* y_grad = nullptr;
  float* score_grad = nullptr;  ///< [edges, heads] Before the LeakyReLU.
  float* source_grad = nullptr;
  float* value_grad = nullptr;
  float slope = 0;
  int64_t width = 0;
  int64_t heads = 1;  ///< at most `most_heads`
  static constexpr int64_t most_heads = 64;
};

namespace cpu {
void run(const FusedGat& args, int64_t begin, int64_t end);
}

}  // namespace graphfit::kernels
