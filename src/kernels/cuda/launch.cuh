#pragma once

// The launch geometry that all kernels share: x runs across a row's features, so that a warp reads neighbouring
// addresses, and y across rows. A narrow row takes a fraction of a warp, so that lanes are not left idle.

#include <cuda_runtime.h>

#include <algorithm>
#include <string>

#include "graphfit/core/error.h"
#include "kernels/arguments.h"

namespace graphfit::kernels::cuda {

inline constexpr unsigned threads_per_block = 256;
inline constexpr unsigned warp_lanes = 32;

/// Calls `body(row, item)` for this thread's share of `rows` x `items`.
template <class Body>
__device__ void for_each_item(int64_t rows, int64_t items, const Body& body) {
  const int64_t stride = int64_t{gridDim.x} * blockDim.y;
  for (int64_t row = int64_t{blockIdx.x} * blockDim.y + threadIdx.y; row < rows; row += stride) {
    for (int64_t item = threadIdx.x; item < items; item += blockDim.x) body(row, item);
  }
}

template <class Args>
void launch_over_rows(void (*kernel)(Args), const Args& args, int64_t rows, int64_t items, cudaStream_t stream) {
  unsigned lanes = 1;
  while (lanes < warp_lanes && lanes < items) lanes *= 2;
  const dim3 block(lanes, threads_per_block / lanes);
  const auto blocks = static_cast<unsigned>(std::min<int64_t>((rows + block.y - 1) / block.y, INT32_MAX));
  kernel<<<blocks, block, 0, stream>>>(args);
  if (const cudaError_t status = cudaGetLastError(); status != cudaSuccess) {
    throw Error(std::string("a CUDA kernel could not be launched: ") + cudaGetErrorString(status));
  }
}

}  // namespace graphfit::kernels::cuda
