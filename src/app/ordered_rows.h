#pragma once

#include <functional>
#include <vector>

#include "graphfit/core/tensor.h"

namespace graphfit {

/// Takes numbered rows in any order, and passes them on in the order of their numbers.
class OrderedRows {
 public:
  using Take = std::function<void(int64_t first, const Tensor& values)>;

  /// `in_parts`, a few rows go on as soon as those before them have. Otherwise all go on at once, at the end.
  OrderedRows(int64_t rows, bool in_parts, Take take) : has_come_(rows), in_parts_(in_parts), take_(std::move(take)) {}

  /// int64 [rows] and [rows, width], on any device.
  void add(const Tensor& numbers, const Tensor& values);
  /// A row that never came is NaN.
  void finish();

 private:
  int64_t rows_at_once() const { return (1 << 14) / width_ + 1; }  // so that copies stay small
  void add_some(const Tensor& numbers, const Tensor& values);
  void pass_on(int64_t end);
  const Tensor& waiting();

  std::vector<bool> has_come_;
  bool in_parts_;
  Take take_;
  int64_t width_ = 1;
  int64_t next_ = 0;
  Tensor waiting_;
};

}  // namespace graphfit
