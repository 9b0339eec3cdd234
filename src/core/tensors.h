#pragma once

#include <ATen/ATen.h>

#include <algorithm>
#include <span>
#include <vector>

#include "graphfit/core/tensor.h"

namespace graphfit {

/// Queues a copy from the CPU to a GPU through pinned memory, so that the host does not wait. LibTorch keeps pinned
/// blocks for reuse, so a tensor too large to be a part of a pack goes the ordinary way.
inline Tensor transfer(const Tensor& tensor, at::Device device) {
  constexpr size_t most_pinned_bytes = size_t{256} << 20;
  if (!tensor.is_cpu() || !device.is_cuda() || tensor.numel() == 0 || tensor.nbytes() > most_pinned_bytes)
    return tensor.to(device);
  return tensor.contiguous().pin_memory().to(device, /*non_blocking=*/true);
}

/// The elements of a contiguous CPU tensor, valid while its storage lives.
template <class T>
std::span<T> elements(const Tensor& tensor) {
  return {tensor.data_ptr<std::remove_const_t<T>>(), static_cast<size_t>(tensor.numel())};
}

template <class T, class Allocator = std::allocator<T>>
Tensor to_tensor(const std::vector<T, Allocator>& values) {
  Tensor tensor = at::empty({std::ssize(values)}, c10::CppTypeToScalarType<T>::value);
  std::ranges::copy(values, tensor.data_ptr<T>());
  return tensor;
}

template <class T>
std::vector<T> to_vector(const Tensor& tensor) {
  const Tensor dense = tensor.to(at::kCPU, c10::CppTypeToScalarType<T>::value).contiguous();
  const auto values = elements<const T>(dense);
  return {values.begin(), values.end()};
}

}  // namespace graphfit
