#pragma once

#include "kernels/arguments.h"

// A sparse product and the dense ones beside it, in float32 and a block of rows at a time. A block so passes through
// all of them while it is in the cache, and meanwhile the next one is fetched.
namespace graphfit::kernels::cpu {

/// No row may be wider.
inline constexpr int64_t widest_mapped_row = 1024;

/// With s the rows of `sums`: h = s W + own V + b. With a second map, h = max(h, 0) and y = h W2 + b2; otherwise y = h.
struct MappedSums {
  Spmm sums;                          ///< whose `y` is null unless s is kept
  const float* own = nullptr;         ///< [rows, sums.width]
  const float* weight = nullptr;      ///< [sums.width, width]
  const float* own_weight = nullptr;  ///< the same
  const float* bias = nullptr;
  int64_t width = 0;
  const float* second_weight = nullptr;  ///< [width, second_width]
  const float* second_bias = nullptr;
  int64_t second_width = 0;
  float* hidden = nullptr;  ///< h, if a second map follows and it is kept
  float* y = nullptr;
  Dropout dropout{};          ///< with no arrays but its keys
  uint8_t* passes = nullptr;  ///< If it is given, y ends with `rectify_and_drop`.
  bool rounds = false;        ///< as in `Product`
};

/// The gradient of a map from [rows, in] to [rows, out].
struct MapGradient {
  const float* input = nullptr;
  const float* weight = nullptr;  ///< [out, in]
  int64_t in = 0;
  int64_t out = 0;
  float* input_grad = nullptr;   ///< may be `input`, but for a second map
  float* weight_grad = nullptr;  ///< [out, in] It is added to, as is the next.
  float* bias_grad = nullptr;
  bool rounds = false;
};

/// Of the dense part of `MappedSums`. A map that is absent has no weight.
struct MapGradients {
  const float* y_grad = nullptr;
  MapGradient first;
  MapGradient own;
  MapGradient second;
  const uint8_t* passes = nullptr;  ///< not with a second map
  double kept_scale = 1;
};

/// Each takes the rows [begin, end) on the calling thread, with 260 KiB of its stack, or 420 if it rounds.
void run(const MappedSums& args, int64_t begin, int64_t end);
void run(const MapGradients& args, int64_t begin, int64_t end);

}  // namespace graphfit::kernels::cpu
