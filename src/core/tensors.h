#pragma once

#include <ATen/ATen.h>

#include <algorithm>
#include <span>
#include <vector>

#include "graphfit/core/tensor.h"

namespace graphfit {

/// The elements of a contiguous CPU tensor, valid while its storage lives.
template <class T>
std::span<T> elements(const Tensor& tensor) {
  return {tensor.data_ptr<std::remove_const_t<T>>(), static_cast<size_t>(tensor.numel())};
}

template <class T>
Tensor to_tensor(const std::vector<T>& values) {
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
