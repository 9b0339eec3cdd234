#pragma once

#include <torch/nn/module.h>

#include <functional>
#include <map>

#include "core/long_vector.h"
#include "graphfit/core/tensor.h"

namespace graphfit {

/// The gradient of a table on the host, for only the rows that a step has read. Nothing that it does takes longer for a
/// larger table. It lies outside the budget, in a file once it is large, of which a step uses only the start.
class TouchedRows {
 public:
  /// `table` is [rows, width], and requires no gradient of its own.
  explicit TouchedRows(Tensor table) : table_(std::move(table)) {}

  const Tensor& table() const { return table_; }
  /// int64 [rows] In the order in which they were first read.
  Tensor rows() const;
  /// [rows, width]
  Tensor gradients() const;

  /// `rows` is int64, with -1 for one that has no vector. Both are on the CPU.
  void add(const Tensor& rows, const Tensor& gradients);
  void clear();

  /// [rows of the table, width] Zeros for an optimizer, which lie where the table does.
  Tensor zero_state(int64_t width) const;

  /// Shows `change` copies of the touched rows of the table, their gradients and the same rows of each of `states`, a
  /// block at a time, and writes back what it makes of them.
  using Change = std::function<void(const Tensor& values, const Tensor& gradients, const std::vector<Tensor>& states)>;
  void update(const std::vector<Tensor>& states, const Change& change);

 private:
  Tensor table_;
  Tensor gradients_;
  Tensor blocks_;
  std::vector<int64_t> rows_;
  LongVector<int32_t> slots_;  // of each row in `gradients_`, or -1
};

/// By the name of their table among the module's parameters.
std::map<std::string, std::shared_ptr<TouchedRows>> touched_rows_of(const torch::nn::Module& module);

}  // namespace graphfit
