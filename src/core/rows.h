#pragma once

#include "graphfit/core/tensor.h"

namespace graphfit {

/// Some rows of a table: those of `indices` (int64, on the CPU), or without it `count` from `first` on.
struct Rows {
  Tensor indices{};
  int64_t first = 0;
  int64_t count = 0;

  int64_t size() const { return indices.defined() ? indices.numel() : count; }
  /// A range is a view.
  Tensor of(const Tensor& table) const;
  /// The rows must be distinct.
  void add_to(const Tensor& table, const Tensor& values) const;
  /// int64 [size] on the CPU
  Tensor listed() const;
};

}  // namespace graphfit
