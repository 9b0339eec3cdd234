#pragma once

#include <span>
#include <vector>

#include "train/evaluation.h"

namespace graphfit {

/// A model's outputs on one part of the split, beside a baseline's and the targets. Of a large part it keeps an even
/// sample of a few MiB, the same under any caps. All lies on the heap, and so outside the budget.
class KeptRows {
 public:
  struct Row {
    int64_t number;
    std::span<const double> outputs;
    std::span<const double> baseline;
    std::span<const double> target;
  };
  /// As a metric takes them.
  struct Tensors {
    Tensor outputs;
    Tensor baseline;
    Tensor targets;
  };

  KeptRows() = default;
  /// Takes its shapes and types from some rows.
  explicit KeptRows(const ScoredRows& like);

  /// Keeps it whatever their number.
  void append(const Row& row);
  /// Keeps it if it belongs to the sample.
  void offer(const Row& row);
  /// An even sample of that many at most, in the order of their numbers.
  KeptRows sample(int64_t most = INT64_MAX) const;

  /// What `offer` keeps at most, of rows with that many outputs.
  static int64_t most_cells(int64_t rows, int64_t width);

  int64_t size() const { return std::ssize(numbers_); }
  /// How many were offered.
  int64_t seen() const { return seen_; }
  Row operator[](int64_t index) const;
  Tensors tensors(std::span<const int64_t> indices) const;
  /// So that a metric's copies stay small.
  int64_t rows_at_once() const { return (1 << 15) / std::max<int64_t>(width_, 1) + 1; }

 private:
  int64_t width_ = 0;
  int64_t target_width_ = 0;
  bool has_flat_targets_ = false;
  at::ScalarType output_type_ = at::kFloat;
  at::ScalarType target_type_ = at::kFloat;
  int64_t seen_ = 0;
  uint64_t highest_lot_ = UINT64_MAX;
  std::vector<int64_t> numbers_;
  std::vector<double> cells_;
};

/// Converted, as a tensor that no budget counts.
Tensor heap_copy(const Tensor& values, at::ScalarType type);

}  // namespace graphfit
