// Autograd would keep a dozen tensors and graph nodes for each step in time. This keeps the gates and one more tensor,
// and finds the gradient of the weight in one product over all steps.

#include "ops/recurrence.h"

#include <ATen/ATen.h>

#include "core/fail.h"
#include "ops/device_switch.h"
#include "ops/saved_value.h"

namespace graphfit {
namespace {

/// What a pass keeps, for all tokens or for those of one step.
struct CellRows {
  Tensor gates;   ///< after their activations
  Tensor memory;  ///< the LSTM's cell; the GRU's W_n h + b_n; nothing in the plain one
  Tensor state;

  CellRows slice(int64_t first, int64_t count) const {
    return {gates.narrow(0, first, count), memory.narrow(0, first, count), state.narrow(0, first, count)};
  }
  Tensor gate(int64_t first, int64_t count = 1) const {
    return gates.narrow(1, first * state.size(1), count * state.size(1));
  }
};

/// `now.gates` holds W h + b on entry. `before` has the previous state and cell.
void advance_cell(Cell cell, const Tensor& input, const CellRows& before, const CellRows& now) {
  Tensor state = now.state;
  if (cell == Cell::rnn) {
    at::tanh_out(state, now.gates.add_(input));
  } else if (cell == Cell::lstm) {
    now.gates.add_(input);
    now.gate(0, 2).sigmoid_();
    now.gate(2).tanh_();
    now.gate(3).sigmoid_();
    Tensor memory = now.memory;
    at::mul_out(memory, now.gate(1), before.memory).addcmul_(now.gate(0), now.gate(2));
    at::tanh_out(state, memory).mul_(now.gate(3));
  } else {
    const CellRows given{input, {}, state};
    now.gate(0, 2).add_(given.gate(0, 2)).sigmoid_();
    now.memory.copy_(now.gate(2));
    const Tensor candidate = now.gate(2).mul_(now.gate(0)).add_(given.gate(2)).tanh_();
    at::lerp_out(state, candidate, before.state, now.gate(1));
  }
}

/// `grads.state` and `grads.memory` hold the gradients of this step's state and cell on entry, and on return those of
/// the step before, but for what passes through W h. `grads.gates` gets the gradient of the input's share.
void retrace_cell(Cell cell, const CellRows& before, const CellRows& now, const CellRows& grads) {
  const auto through_sigmoid = [&](int64_t gate, const Tensor& grad) {
    Tensor out = grads.gate(gate);
    return at::sigmoid_backward_out(out, grad, now.gate(gate));
  };
  const auto through_tanh = [&](int64_t gate, const Tensor& grad, const Tensor& result) {
    Tensor out = grads.gate(gate);
    return at::tanh_backward_out(out, grad, result);
  };
  if (cell == Cell::rnn) {
    through_tanh(0, grads.state, now.state);
  } else if (cell == Cell::lstm) {
    const Tensor squashed = now.memory.tanh();
    through_sigmoid(3, grads.state).mul_(squashed);
    grads.memory.addcmul_(at::tanh_backward(grads.state, squashed), now.gate(3));
    through_sigmoid(0, grads.memory).mul_(now.gate(2));
    through_sigmoid(1, grads.memory).mul_(before.memory);
    through_tanh(2, grads.memory, now.gate(2)).mul_(now.gate(0));
    grads.memory.mul_(now.gate(1));
  } else {
    through_sigmoid(1, grads.state).mul_(before.state - now.gate(2));
    const Tensor of_candidate = through_tanh(2, at::addcmul(grads.state, grads.state, now.gate(1), -1), now.gate(2));
    through_sigmoid(0, of_candidate).mul_(now.memory);
  }
  cell == Cell::gru ? grads.state.mul_(now.gate(1)) : grads.state.zero_();
}

struct RecurrenceShape {
  Cell cell;
  std::vector<int64_t> rows_by_time;
  bool has_start;
};

/// What came before the first step.
CellRows first_rows(const Tensor& start, int64_t rows, const Tensor& states) {
  const Tensor zeros = at::zeros({}, states.options()).expand({rows, states.size(1)});
  return {zeros, zeros, start.defined() ? start : zeros};
}

struct RecurrenceFunction : torch::autograd::Function<RecurrenceFunction> {
  static Tensor forward(AutogradContext* context, const Tensor& inputs, const Tensor& weight, const Tensor& bias,
                        const std::optional<Tensor>& start, const RecurrenceShape& shape) {
    const int64_t tokens = inputs.size(0);
    const int64_t width = weight.size(1);
    const CellRows all{at::empty_like(inputs),
                       at::empty({tokens, shape.cell == Cell::rnn ? 0 : width}, inputs.options()),
                       at::empty({tokens, width}, inputs.options())};
    CellRows before = first_rows(start.value_or(Tensor()), shape.rows_by_time.front(), all.state);
    int64_t first = 0;
    for (const int64_t rows : shape.rows_by_time) {
      CellRows now = all.slice(first, rows);
      before = before.slice(0, rows);
      first == 0 && !start ? now.gates.copy_(bias) : at::addmm_out(now.gates, bias, before.state, weight.t());
      advance_cell(shape.cell, inputs.narrow(0, first, rows), before, now);
      before = now;
      first += rows;
    }
    save_value(context, shape);
    context->save_for_backward({all.gates, all.memory, all.state, weight, start.value_or(Tensor())});
    return all.state;
  }

  static variable_list backward(AutogradContext* context, const variable_list& given) {
    if (at::GradMode::is_enabled()) fail<Error>("a recurrent layer has no second derivative. Leave create_graph off.");
    const auto& [cell, rows_by_time, has_start] = saved_value<RecurrenceShape>(context);
    const variable_list saved = context->get_saved_variables();
    const CellRows all{saved[0], saved[1], saved[2]};
    const Tensor& weight = saved[3];
    const int64_t sequences = rows_by_time.front();
    const int64_t width = weight.size(1);

    // A GRU's reset gate lies between W h and the candidate, so there the two shares of the gates differ in gradient.
    const Tensor of_inputs = at::empty_like(all.gates);
    const Tensor of_product = cell == Cell::gru ? at::empty_like(all.gates) : of_inputs;
    const Tensor of_state = at::zeros({sequences, width}, weight.options());
    const Tensor of_memory = at::zeros({sequences, cell == Cell::lstm ? width : 0}, weight.options());
    std::vector<Tensor> previous_states(rows_by_time.size());
    int64_t first = all.state.size(0);
    for (size_t time = rows_by_time.size(); time-- > 0;) {
      const int64_t rows = rows_by_time[time];
      first -= rows;
      const CellRows now = all.slice(first, rows);
      const CellRows before =
          time > 0 ? all.slice(first - rows_by_time[time - 1], rows) : first_rows(saved[4], rows, all.state);
      const CellRows grads{of_inputs.narrow(0, first, rows), of_memory.narrow(0, 0, rows),
                           of_state.narrow(0, 0, rows).add_(given[0].narrow(0, first, rows))};
      retrace_cell(cell, before, now, grads);
      const Tensor product = of_product.narrow(0, first, rows);
      if (cell == Cell::gru) product.copy_(grads.gates).narrow(1, 2 * width, width).mul_(now.gate(0));
      if (time > 0 || has_start) grads.state.addmm_(product, weight);
      previous_states[time] = time > 0 || has_start ? before.state : before.state.narrow(0, 0, 0);
    }
    const Tensor of_weight = of_product.slice(0, has_start ? 0 : sequences).t().mm(at::cat(previous_states));
    return {of_inputs, of_weight, of_product.sum(0), has_start ? of_state : Tensor(), Tensor()};
  }
};

}  // namespace

Tensor recurrence(Cell cell, const Tensor& inputs, const Tensor& weight, const Tensor& bias,
                  const std::vector<int64_t>& rows_by_time, const Tensor& start) {
  if (rows_by_time.empty()) return at::zeros({0, weight.size(1)}, weight.options());
  return RecurrenceFunction::apply(widened(inputs).contiguous(), weight, bias,
                                   start.defined() ? std::optional(widened(start)) : std::nullopt,
                                   RecurrenceShape{cell, rows_by_time, start.defined()});
}

}  // namespace graphfit
