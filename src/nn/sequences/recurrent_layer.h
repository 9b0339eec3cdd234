#pragma once

#include <torch/nn/module.h>

#include "graphfit/ops/affine.h"
#include "ops/recurrence.h"
#include "ops/shortcuts.h"

namespace graphfit {

/// One direction of one recurrent layer, with PyTorch's parameters and their initial values.
class RecurrentLayer final : public torch::nn::Module {
 public:
  RecurrentLayer(Cell cell, int64_t in, int64_t width) : cell_(cell) {
    const double bound = 1 / std::sqrt(static_cast<double>(width));
    const auto uniform = [&](const char* name, at::IntArrayRef shape) {
      return register_parameter(name, at::empty(shape).uniform_(-bound, bound));
    };
    const int64_t gates = gate_count(cell) * width;
    input_weight_ = uniform("weight_ih", {gates, in});
    state_weight_ = uniform("weight_hh", {gates, width});
    input_bias_ = uniform("bias_ih", {gates});
    state_bias_ = uniform("bias_hh", {gates});
  }

  /// The inputs' share of the gates.
  Tensor project(const Tensor& x) const { return affine(x, input_weight_, input_bias_); }

  /// The same for the vectors of `ids` in `table`. Text repeats its tokens, so each distinct one is mapped once.
  GateInputs project(const Tensor& ids, const Tensor& table) const {
    if (table.size(0) <= ids.numel() / 4) return {project(table), ids};
    if (!ids.is_cpu()) return project(embed(table, ids));  // counting the distinct ones would make the host wait
    const auto [distinct, places] = distinct_rows(table, ids);
    return {project(look_up_rows(table, distinct)), places};
  }

  /// See `recurrence`.
  Tensor run(const GateInputs& projected, const std::vector<int64_t>& rows_by_time, const Tensor& start = {},
             const Tensor& last_places = {}) const {
    return recurrence(cell_, projected, state_weight_, state_bias_, rows_by_time, start, last_places);
  }

 private:
  Cell cell_;
  Tensor input_weight_;
  Tensor state_weight_;
  Tensor input_bias_;
  Tensor state_bias_;
};

}  // namespace graphfit
