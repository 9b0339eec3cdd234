#include "ops/recurrence_by_bands.h"

#include <ATen/ATen.h>

#include <bit>
#include <numeric>

#include "core/fail.h"
#include "core/threads.h"
#include "kernels/cpu/recurrence.h"
#include "ops/dense_product.h"
#include "ops/rounding.h"
#include "ops/saved_value.h"
#include "ops/shortcuts.h"
#include "ops/slabs.h"

namespace graphfit {
namespace {

using kernels::cpu::Recurrence;

struct BandsCall {
  Cell cell;
  std::vector<int64_t> rows_by_time;
  Tensor input_rows;
  int64_t table_rows;
  bool gives_last;
  bool rounds;

  int64_t sequences() const { return rows_by_time.front(); }
  /// Of the first so many sequences.
  int64_t tokens_of(int64_t count) const {
    return std::transform_reduce(rows_by_time.begin(), rows_by_time.end(), int64_t{0}, std::plus{},
                                 [count](int64_t rows) { return std::min(rows, count); });
  }
  int64_t tokens() const { return tokens_of(sequences()); }
  /// The first sequence of one of several parts with about equal tokens.
  int64_t first_of(int64_t part, int64_t parts) const {
    const int64_t before = tokens() * part / parts;
    return kernels::count_while(sequences(), [&](int64_t count) { return tokens_of(count) < before; });
  }
  /// A part copies the weight's panels for each step in time, which takes some rows to pay back.
  int64_t most_parts() const { return std::max(sequences() / 96, std::min<int64_t>(sequences() / 12, 2)); }

  /// `kept` is the gates, the memory, the states and the start.
  Recurrence arguments(std::span<const Tensor> kept) const {
    return {cell,
            kept[2].size(1),
            rows_by_time,
            kept[3].defined() ? kept[3].const_data_ptr<float>() : nullptr,
            kept[0].data_ptr<float>(),
            kept[1].data_ptr<float>(),
            kept[2].data_ptr<float>(),
            gives_last,
            rounds};
  }
};

struct BandsFunction : torch::autograd::Function<BandsFunction> {
  static Tensor forward(AutogradContext* context, const Tensor& inputs, const Tensor& weight, const Tensor& bias,
                        const std::optional<Tensor>& start, const BandsCall& call) {
    const int64_t tokens = call.tokens();
    const int64_t width = weight.size(1);
    const variable_list kept{at::empty({tokens, weight.size(0)}, at::kFloat),
                             at::empty({tokens, call.cell == Cell::rnn ? 0 : width}, at::kFloat),
                             at::empty({tokens, width}, at::kFloat), start.value_or(Tensor()), weight};
    Tensor output = call.gives_last ? at::empty({call.sequences(), width}, at::kFloat) : kept[2];
    const Tensor turned = transposed_copy(weight);
    const Recurrence args = call.arguments(kept);
    const Recurrence::Forward pass{
        inputs.const_data_ptr<float>(), call.input_rows.defined() ? call.input_rows.const_data_ptr<int64_t>() : nullptr,
        turned.const_data_ptr<float>(), bias.const_data_ptr<float>(), output.data_ptr<float>()};
    const int64_t threads = op_threads();
    const int64_t parts =
        std::max<int64_t>(std::min({call.most_parts(), tokens * weight.numel() / least_task_multiplications,
                                    threads == 1 ? 1 : 4 * threads}),
                          1);
    share_tasks(parts, [&](int64_t part) {
      kernels::cpu::run(args, pass, call.first_of(part, parts), call.first_of(part + 1, parts));
    });
    save_value(context, call);
    context->save_for_backward(kept);
    return output;
  }

  static variable_list backward(AutogradContext* context, const variable_list& given) {
    if (at::GradMode::is_enabled()) fail<Error>("a recurrent layer has no second derivative. Leave create_graph off.");
    const auto& call = saved_value<BandsCall>(context);
    const variable_list kept = context->get_saved_variables();
    const Tensor& weight = kept[4];
    const Tensor of_output = given[0].contiguous();
    const Tensor of_inputs = at::empty_like(kept[0]);
    const Tensor of_state = at::empty({call.sequences(), weight.size(1)}, at::kFloat);
    const Tensor of_memory = at::empty_like(of_state);
    const int64_t count =
        std::min(count_slabs(call.tokens(), 2 * weight.numel(), weight.numel()),
                 static_cast<int64_t>(std::bit_floor(static_cast<uint64_t>(std::max<int64_t>(call.most_parts(), 1)))));
    const Recurrence args = call.arguments(kept);
    const Tensor totals = sum_over_slabs(count, weight.numel() + weight.size(0), [&](int64_t slab, float* sums) {
      kernels::cpu::run(args,
                        Recurrence::Backward{of_output.const_data_ptr<float>(), weight.const_data_ptr<float>(),
                                             of_inputs.data_ptr<float>(), of_state.data_ptr<float>(),
                                             of_memory.data_ptr<float>(), sums, sums + weight.numel()},
                        call.first_of(slab, count), call.first_of(slab + 1, count));
    });
    return {call.input_rows.defined() ? summed_by_row(of_inputs, call.input_rows, call.table_rows) : of_inputs,
            totals.slice(0, 0, weight.numel()).view_as(weight), totals.slice(0, weight.numel()),
            kept[3].defined() ? of_state : Tensor(), Tensor()};
  }
};

}  // namespace

bool suits_bands(const Tensor& weight) {
  constexpr int64_t most_weights = 1 << 18;  // beyond the cache, threads do better to share each product's columns
  return has_own_product(weight) && weight.numel() > 0 && weight.numel() <= most_weights &&
         weight.size(0) <= Recurrence::most_gates;
}

Tensor recurrence_by_bands(Cell cell, const GateInputs& inputs, const Tensor& weight, const Tensor& bias,
                           const std::vector<int64_t>& rows_by_time, const Tensor& start, bool gives_last) {
  const Tensor rows = inputs.rows.defined() ? checked_rows(inputs.table, inputs.rows) : Tensor();
  return BandsFunction::apply(
      inputs.table.to(at::kFloat).contiguous(), weight.contiguous(), bias.contiguous(),
      start.defined() ? std::optional(start.to(at::kFloat).contiguous()) : std::nullopt,
      BandsCall{cell, rows_by_time, rows, inputs.table.size(0), gives_last, rounds_operands(weight)});
}

}  // namespace graphfit
