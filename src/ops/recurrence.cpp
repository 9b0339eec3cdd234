// Autograd would keep a dozen tensors and graph nodes for each step in time. This keeps the gates and one more tensor,
// and a step is one product and one kernel.

#include "ops/recurrence.h"

#include <ATen/ATen.h>

#include "core/fail.h"
#include "ops/dense_product.h"
#include "ops/device_switch.h"
#include "ops/recurrence_by_bands.h"
#include "ops/saved_value.h"
#include "ops/shortcuts.h"

namespace graphfit {
namespace {

/// What a pass keeps, for all tokens or for those of one step.
struct CellRows {
  Tensor gates;
  Tensor memory;
  Tensor state;

  CellRows slice(int64_t first, int64_t count) const {
    return {gates.slice(0, first, first + count), memory.slice(0, first, first + count),
            state.slice(0, first, first + count)};
  }
};

struct RecurrenceShape {
  Cell cell;
  std::vector<int64_t> rows_by_time;
  bool has_start;
};

/// What came before the first step.
CellRows first_rows(const Tensor& start, int64_t rows, const Tensor& states) {
  const Tensor zeros = at::zeros({rows, states.size(1)}, states.options());
  return {zeros, zeros, start.defined() ? start.contiguous() : zeros};
}

kernels::CellStep cell_step_of(Cell cell, const CellRows& before, const CellRows& now) {
  return {.types = {.float64 = now.state.scalar_type() == at::kDouble},
          .cell = cell,
          .gates = now.gates.data_ptr(),
          .memory_before = before.memory.data_ptr(),
          .memory = now.memory.data_ptr(),
          .state_before = before.state.data_ptr(),
          .state = now.state.data_ptr(),
          .rows = now.state.size(0),
          .width = now.state.size(1)};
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
      const CellRows now = all.slice(first, rows);
      if (first == 0 && !start) {
        now.gates.copy_(bias);
      } else {
        product_into(now.gates, before.state.slice(0, 0, rows), weight.t(), {.bias = bias});
      }
      kernels::CellStep step = cell_step_of(shape.cell, before, now);
      step.input = inputs.narrow(0, first, rows).data_ptr();
      run_kernel(step, now.state);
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
    const Tensor of_outputs = given[0].contiguous();
    const Tensor of_inputs = at::empty_like(all.gates);
    // A GRU's reset gate lies between W h and the candidate, so there the two shares of the gates differ in gradient.
    // On the CPU the weights' gradient is taken step by step, from rows that are in the cache. On a GPU it is one
    // product.
    const bool is_stepwise = weight.is_cpu();
    const int64_t product_rows = cell != Cell::gru ? 0 : is_stepwise ? sequences : all.state.size(0);
    const Tensor of_product = at::empty({product_rows, weight.size(0)}, weight.options());
    const Tensor of_state = at::zeros({sequences, weight.size(1)}, weight.options());
    const Tensor of_memory = at::zeros({cell == Cell::lstm ? sequences : 0, weight.size(1)}, weight.options());
    const Tensor of_weight = at::zeros(weight.sizes(), weight.options());
    const Tensor of_bias = at::zeros({weight.size(0)}, weight.options());
    std::vector<Tensor> states_before(rows_by_time.size());
    int64_t first = all.state.size(0);
    for (size_t time = rows_by_time.size(); time-- > 0;) {
      const int64_t rows = rows_by_time[time];
      first -= rows;
      const CellRows before =
          time > 0 ? all.slice(first - rows_by_time[time - 1], rows) : first_rows(saved[4], rows, all.state);
      const Tensor own = of_inputs.narrow(0, first, rows);
      kernels::CellStep step = cell_step_of(cell, before, all.slice(first, rows));
      step.output_grad = of_outputs.narrow(0, first, rows).data_ptr();
      step.state_grad = of_state.data_ptr();
      step.memory_grad = of_memory.data_ptr();
      step.input_grad = own.data_ptr();
      const Tensor grad = cell == Cell::gru ? of_product.narrow(0, is_stepwise ? 0 : first, rows) : own;
      if (cell == Cell::gru) step.product_grad = grad.data_ptr();
      run_kernel(step, own);
      const bool has_product = time > 0 || has_start;
      if (has_product) product_into(of_state.narrow(0, 0, rows), grad, weight, {.adds = true});
      if (!is_stepwise) {
        states_before[time] = before.state;
      } else if (has_product) {
        product_into(of_weight, grad.t(), before.state, {.adds = true, .row_sums = of_bias});
      } else {
        of_bias.add_(grad.sum(0));
      }
    }
    if (!is_stepwise)
      product_into(of_weight, (cell == Cell::gru ? of_product : of_inputs).t(), at::cat(states_before),
                   {.row_sums = of_bias});
    return {of_inputs, of_weight, of_bias, has_start ? of_state : Tensor(), Tensor()};
  }
};

}  // namespace

Tensor GateInputs::listed() const { return rows.defined() ? look_up_rows(table, rows) : table; }

Tensor recurrence(Cell cell, const GateInputs& inputs, const Tensor& weight, const Tensor& bias,
                  const std::vector<int64_t>& rows_by_time, const Tensor& start, const Tensor& last_places) {
  if (rows_by_time.empty()) return at::zeros({0, weight.size(1)}, weight.options());
  check_features("recurrence", widened(inputs.table), inputs.table.size(0), "token", weight.device());
  if (suits_bands(weight))
    return recurrence_by_bands(cell, inputs, weight, bias, rows_by_time, start, last_places.defined());
  const Tensor states =
      RecurrenceFunction::apply(inputs.listed().to(weight.scalar_type()).contiguous(), weight, bias,
                                start.defined() ? std::optional(start.to(weight.scalar_type())) : std::nullopt,
                                RecurrenceShape{cell, rows_by_time, start.defined()});
  return last_places.defined() ? states.index_select(0, last_places) : states;
}

}  // namespace graphfit
