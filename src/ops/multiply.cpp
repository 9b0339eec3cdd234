// The sparse product and the dot product for each entry. Each one's gradient is made of the two, so derivatives of
// any order exist.

#include <optional>

#include "ops/device_switch.h"
#include "ops/saved_value.h"
#include "ops/sparse_matrix.h"

namespace graphfit {
namespace {

struct EntryDotsFunction : torch::autograd::Function<EntryDotsFunction> {
  static Tensor forward(AutogradContext* context, const Tensor& left, const Tensor& right, SparseMatrix matrix) {
    const Tensor dense_left = left.contiguous();
    const Tensor dense_right = right.contiguous();
    Tensor dots = at::empty({matrix.entries()}, left.options());
    run_kernel(kernels::EntryDots{.types = matrix.types(left),
                                  .pattern = matrix.pattern_for_cusparse(/*with_ids=*/true, left),
                                  .row_scale = optional_data(matrix.row_scale),
                                  .column_scale = optional_data(matrix.column_scale),
                                  .left = dense_left.const_data_ptr(),
                                  .right = dense_right.const_data_ptr(),
                                  .dots = dots.data_ptr(),
                                  .width = row_width(left)},
               dots);
    matrix.diagonal.reset();  // it has no weights
    save_value(context, std::move(matrix));
    context->save_for_backward({left, right});
    return dots;
  }

  static variable_list backward(AutogradContext* context, const variable_list& grads) {
    const auto& matrix = saved_value<SparseMatrix>(context);
    const variable_list saved = context->get_saved_variables();
    return {context->needs_input_grad(0) ? multiply(matrix, saved[1], grads[0]) : Tensor(),
            context->needs_input_grad(1) ? multiply(matrix.transposed(), saved[0], grads[0]) : Tensor(), Tensor()};
  }
};

struct MultiplyFunction : torch::autograd::Function<MultiplyFunction> {
  static Tensor forward(AutogradContext* context, const Tensor& x, const std::optional<Tensor>& optional_weight,
                        const SparseMatrix& matrix) {
    const Tensor weight = optional_weight.value_or(Tensor());
    const Tensor dense_weight = weight.defined() ? weight.contiguous() : weight;
    const Tensor dense_x = x.contiguous();
    Tensor y = matrix.empty_product(x);
    kernels::Spmm args = matrix.product_with(dense_x, dense_weight);
    args.y = y.data_ptr();
    run_kernel(args, y);
    save_value(context, matrix);
    // Only the weights' gradient needs x.
    context->save_for_backward({weight.defined() && weight.requires_grad() ? x : Tensor(), weight});
    return y;
  }

  static variable_list backward(AutogradContext* context, const variable_list& grads) {
    const auto& matrix = saved_value<SparseMatrix>(context);
    const variable_list saved = context->get_saved_variables();
    const Tensor& x = saved[0];
    return {context->needs_input_grad(0) ? multiply(matrix.transposed(), grads[0], saved[1]) : Tensor(),
            x.defined() && context->needs_input_grad(1) ? EntryDotsFunction::apply(grads[0], x, matrix) : Tensor(),
            Tensor()};
  }
};

}  // namespace

Tensor entry_dots(const SparseMatrix& matrix, const Tensor& left, const Tensor& right) {
  return EntryDotsFunction::apply(left, right, matrix);
}

Tensor multiply(const SparseMatrix& matrix, const Tensor& x, const Tensor& weight) {
  return MultiplyFunction::apply(x, weight.defined() ? std::optional(weight) : std::nullopt, matrix);
}

}  // namespace graphfit
