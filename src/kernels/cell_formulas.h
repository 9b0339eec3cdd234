#pragma once

// One feature of one row of a `CellStep`, for both devices. The gates lie side by side in PyTorch's order.

#include "kernels/edge_formulas.h"

namespace graphfit::kernels {

template <class Real>
GRAPHFIT_INLINE Real hyperbolic_tangent(Real x) {
  const Real small = exp_of_negative(x > 0 ? -2 * x : 2 * x);
  return (x > 0 ? 1 - small : small - 1) / (1 + small);
}

template <class Real, Cell Kind>
class CellRow {
 public:
  GRAPHFIT_INLINE CellRow(const CellStep& args, int64_t row)
      : width_(args.width),
        input_(at(args.input, row * gate_count(Kind))),
        gates_(at(args.gates, row * gate_count(Kind))),
        memory_before_(at(args.memory_before, row)),
        memory_(at(args.memory, row)),
        state_before_(at(args.state_before, row)),
        state_(at(args.state, row)),
        output_grad_(at(args.output_grad, row)),
        state_grad_(at(args.state_grad, row)),
        memory_grad_(at(args.memory_grad, row)),
        input_grad_(at(args.input_grad, row * gate_count(Kind))),
        product_grad_(at(args.product_grad, row * gate_count(Kind))) {}

  GRAPHFIT_INLINE void forward(int64_t c) const {
    if constexpr (Kind == Cell::rnn) {
      state_[c] = hyperbolic_tangent(sum(0, c));
    } else if constexpr (Kind == Cell::lstm) {
      const Real enters = gate(0, c) = sigmoid(sum(0, c));
      const Real stays = gate(1, c) = sigmoid(sum(1, c));
      const Real candidate = gate(2, c) = hyperbolic_tangent(sum(2, c));
      const Real leaves = gate(3, c) = sigmoid(sum(3, c));
      const Real cell = memory_[c] = stays * memory_before_[c] + enters * candidate;
      state_[c] = leaves * hyperbolic_tangent(cell);
    } else {
      const Real reset = gate(0, c) = sigmoid(sum(0, c));
      const Real stays = gate(1, c) = sigmoid(sum(1, c));
      const Real recalled = memory_[c] = gate(2, c);
      const Real candidate = gate(2, c) = hyperbolic_tangent(input_[2 * width_ + c] + reset * recalled);
      state_[c] = candidate + stays * (state_before_[c] - candidate);
    }
  }

  GRAPHFIT_INLINE void backward(int64_t c) const {
    const Real grad = state_grad_[c] + output_grad_[c];
    if constexpr (Kind == Cell::rnn) {
      input_grad_[c] = grad * tanh_slope(state_[c]);
      state_grad_[c] = 0;
    } else if constexpr (Kind == Cell::lstm) {
      const Real squashed = hyperbolic_tangent(memory_[c]);
      const Real cell_grad = memory_grad_[c] + grad * gate(3, c) * tanh_slope(squashed);
      input_grad_[c] = cell_grad * gate(2, c) * sigmoid_slope(gate(0, c));
      input_grad_[width_ + c] = cell_grad * memory_before_[c] * sigmoid_slope(gate(1, c));
      input_grad_[2 * width_ + c] = cell_grad * gate(0, c) * tanh_slope(gate(2, c));
      input_grad_[3 * width_ + c] = grad * squashed * sigmoid_slope(gate(3, c));
      memory_grad_[c] = cell_grad * gate(1, c);
      state_grad_[c] = 0;
    } else {
      const Real candidate_grad = input_grad_[2 * width_ + c] = grad * (1 - gate(1, c)) * tanh_slope(gate(2, c));
      product_grad_[c] = input_grad_[c] = candidate_grad * memory_[c] * sigmoid_slope(gate(0, c));
      product_grad_[width_ + c] = input_grad_[width_ + c] =
          grad * (state_before_[c] - gate(2, c)) * sigmoid_slope(gate(1, c));
      product_grad_[2 * width_ + c] = candidate_grad * gate(0, c);
      state_grad_[c] = grad * gate(1, c);
    }
  }

 private:
  GRAPHFIT_INLINE Real* at(void* rows, int64_t row) const {
    return rows == nullptr ? nullptr : static_cast<Real*>(rows) + row * width_;
  }
  GRAPHFIT_INLINE Real& gate(int64_t which, int64_t c) const { return gates_[which * width_ + c]; }
  GRAPHFIT_INLINE Real sum(int64_t which, int64_t c) const { return gate(which, c) + input_[which * width_ + c]; }
  static GRAPHFIT_INLINE Real sigmoid_slope(Real result) { return result * (1 - result); }
  static GRAPHFIT_INLINE Real tanh_slope(Real result) { return 1 - result * result; }

  int64_t width_;
  Real* input_;
  Real* gates_;
  Real* memory_before_;
  Real* memory_;
  Real* state_before_;
  Real* state_;
  Real* output_grad_;
  Real* state_grad_;
  Real* memory_grad_;
  Real* input_grad_;
  Real* product_grad_;
};

/// Calls `body(Real{}, kind)`, where `kind` is the cell as a constant.
template <class Body>
void visit_cell(const CellStep& args, const Body& body) {
  const auto with_real = [&](auto real) {
    if (args.cell == Cell::rnn) return body(real, std::integral_constant<Cell, Cell::rnn>{});
    if (args.cell == Cell::gru) return body(real, std::integral_constant<Cell, Cell::gru>{});
    body(real, std::integral_constant<Cell, Cell::lstm>{});
  };
  args.types.float64 ? with_real(double{}) : with_real(float{});
}

}  // namespace graphfit::kernels
