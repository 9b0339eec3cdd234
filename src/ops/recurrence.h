#pragma once

#include <span>
#include <vector>

#include "graphfit/core/tensor.h"
#include "kernels/arguments.h"

namespace graphfit {

using kernels::Cell;
using kernels::gate_count;

/// The input's share of the gates, [tokens, gates * width]: the table, or those of its rows.
struct GateInputs {
  // NOLINTNEXTLINE(google-explicit-constructor)
  GateInputs(Tensor all, Tensor chosen = {}) : table(std::move(all)), rows(std::move(chosen)) {}

  /// With a row for each token.
  Tensor listed() const;

  Tensor table;
  Tensor rows;  ///< int64
};

/// Runs a cell along sequences that lie by time: the first step of all, then the second of those that have one, and so
/// on. They are sorted by falling length, so the `rows_by_time[t]` that go on are always the first, and nothing is
/// padded.
///
/// `weight` [gates * width, width] and `bias` map the state, which starts as `start` [sequences, width], or as 0 if
/// that is undefined. The result is the state after each token, [tokens, width]; or with `last_places`, which says
/// where each sequence's last token lies, after those alone. It has a first derivative only.
Tensor recurrence(Cell cell, const GateInputs& inputs, const Tensor& weight, const Tensor& bias,
                  const std::vector<int64_t>& rows_by_time, const Tensor& start = {}, const Tensor& last_places = {});

}  // namespace graphfit
