#include "core/fail.h"
#include "ops/device_switch.h"
#include "ops/saved_value.h"
#include "ops/sparse_matrix.h"

namespace graphfit {
namespace {

struct ExtremeFunction : torch::autograd::Function<ExtremeFunction> {
  static Tensor forward(AutogradContext* context, const Tensor& x, const SparseMatrix& matrix, bool smallest) {
    const Tensor dense_x = x.contiguous();
    Tensor y = matrix.empty_product(x);
    const Tensor winner = at::empty(y.sizes(), matrix.graph.incoming().offsets.options());
    run_kernel(kernels::Extreme{.types = matrix.types(x),
                                .pattern = matrix.pattern(/*with_ids=*/true),
                                .smallest = smallest,
                                .x = dense_x.const_data_ptr(),
                                .y = y.data_ptr(),
                                .winner = winner.data_ptr(),
                                .width = row_width(x)},
               y);
    save_value(context, matrix.transposed());
    context->save_for_backward({winner});
    return y;
  }

  static variable_list backward(AutogradContext* context, const variable_list& grads) {
    if (at::GradMode::is_enabled() && grads[0].requires_grad()) {
      fail<Error>("max and min reductions have no second derivative. Use sum or mean, or leave create_graph off.");
    }
    const auto& transposed = saved_value<SparseMatrix>(context);
    const Tensor winner = context->get_saved_variables()[0];
    const Tensor y_grad = grads[0].contiguous();
    const Tensor x_grad = transposed.empty_product(y_grad);
    run_kernel(kernels::ExtremeGradient{.types = transposed.types(y_grad),
                                        .transposed = transposed.pattern(/*with_ids=*/true),
                                        .winner = winner.const_data_ptr(),
                                        .y_grad = y_grad.const_data_ptr(),
                                        .x_grad = x_grad.data_ptr(),
                                        .width = row_width(y_grad)},
               x_grad);
    return {x_grad, Tensor(), Tensor()};
  }
};

}  // namespace

Tensor extreme(const SparseMatrix& matrix, const Tensor& x, bool smallest) {
  return ExtremeFunction::apply(x, matrix, smallest);
}

}  // namespace graphfit
