#pragma once

#include <atomic>

#include "gpu/launch.h"
#include "graphfit/core/tensor.h"
#include "kernels/arguments.h"
#include "ops/rounding.h"

namespace graphfit {

/// Runs a kernel on the device of `output`, the tensor it fills.
template <class Args>
void run_kernel(const Args& args, const Tensor& output);

template <class Args>
void run_on_cpu(const Args& args);

template <kernels::ItemKernel Args>
void run_item_kernel(const Args& args, at::Device device) {
  device.is_cpu() ? run_items(args) : launch_on_gpu(args, device);
}

/// For tests and benchmarks: while set, cuSPARSE takes every product that it can, without a race.
inline std::atomic<bool> always_cusparse = false;
inline std::atomic<int64_t> cusparse_calls = 0;

/// Throws unless x is a float32 or float64 tensor on `device` with `rows` rows, one for each `row_noun`.
void check_features(const char* op, const Tensor& x, int64_t rows, const char* row_noun, at::Device device);
/// The same for a kernel that reads bfloat16 too.
void check_stored(const char* op, const Tensor& x, int64_t rows, const char* row_noun, at::Device device);

inline kernels::Types types_of(const Tensor& features) {
  return {.float64 = features.scalar_type() == at::kDouble, .bfloat16 = features.scalar_type() == at::kBFloat16};
}

/// The elements in each row.
inline int64_t row_width(const Tensor& x) { return c10::multiply_integers(x.sizes().slice(1)); }

template <class... Tensors>
bool any_bfloat16(const Tensors&... tensors) {
  return (... || (tensors.defined() && tensors.scalar_type() == at::kBFloat16));
}
inline Tensor widened(const Tensor& x) { return any_bfloat16(x) ? x.to(at::kFloat) : x; }

}  // namespace graphfit
