#include "ops/column_summary.h"

#include <ATen/ATen.h>

#include "ops/device_switch.h"
#include "ops/first_order.h"
#include "ops/folded_epilogue.h"

namespace graphfit {

using kernels::EpiloguePass;
using kernels::NormColumns;

namespace {

/// As `NormColumns::Task::slopes` gives it.
Tensor gradient_line(const Tensor& rows, const Tensor& summary, const Tensor& summary_grad) {
  Tensor line = at::empty({NormColumns::folded_parts, rows.size(1)}, real_options(rows));
  NormColumns args = columns_task(NormColumns::Task::slopes, rows);
  args.summary = summary.data_ptr<double>();
  args.summary_grad = summary_grad.data_ptr<double>();
  args.folded = line.data_ptr();
  run_kernel(args, line);
  return line;
}

}  // namespace

Tensor with_summary_gradient(const Tensor& x, const Tensor& grad, const Tensor& total, const Tensor& total_grad) {
  const Tensor line = gradient_line(x, total.contiguous(), total_grad.contiguous());
  const Tensor corrections = at::stack({line[NormColumns::last], line[NormColumns::scale]}).neg_();
  return FoldedEpilogue{line[NormColumns::offset]}.run(EpiloguePass::input_gradient, x.detach(), grad.contiguous(),
                                                       corrections);
}

Tensor column_summary(const Tensor& x) {
  const auto forward = [](const std::vector<Tensor>& in) {
    Tensor summary = at::empty({3, in[0].size(1)}, in[0].options().dtype(at::kDouble));
    with_moments(NormColumns::Task::summarize, in[0], [&](NormColumns args) {
      args.summary = summary.data_ptr<double>();
      run_kernel(args, summary);
    });
    return summary;
  };
  const auto backward = [](const Backward& pass) {
    const Tensor& rows = pass.inputs[0];
    const Tensor line = gradient_line(rows, pass.output, pass.grad);
    const FoldedEpilogue slopes{line[NormColumns::offset], line[NormColumns::scale], line[NormColumns::last]};
    return std::vector{slopes.run(EpiloguePass::forward, rows)};
  };
  return FirstOrderOp{"column_summary", forward, backward, /*keeps_inputs=*/true, /*keeps_output=*/true}({x});
}

void update_running_statistics(const Tensor& summary, const EpilogueOptions& options) {
  const Tensor dense = summary.contiguous();
  NormColumns args = columns_task(NormColumns::Task::fold, options.running_mean);
  args.summary = dense.data_ptr<double>();
  args.momentum = options.momentum;
  FoldedEpilogue().fold_columns(args, options);
}

Tensor epilogue_with(const Tensor& x, const Tensor& summary, const EpilogueOptions& options) {
  if (any_bfloat16(x)) return epilogue_with(widened(x), summary, options);
  check_epilogue(x, options);
  const Tensor dense = summary.contiguous();
  FoldedEpilogue folded = FoldedEpilogue::of(x, options);
  NormColumns args = columns_task(NormColumns::Task::fold, x);
  args.summary = dense.data_ptr<double>();
  folded.fold_columns(args, options);
  const auto forward = [folded](const std::vector<Tensor>& in) { return folded.run(EpiloguePass::forward, in[0]); };
  const auto backward = [folded](const Backward& pass) {
    const Tensor summary_grad = at::empty_like(pass.inputs[1]);
    const Tensor of_columns = folded.column_gradients(pass.inputs[0], pass.grad, pass.inputs[1], summary_grad);
    const Tensor x_grad = folded.run(EpiloguePass::input_gradient, pass.inputs[0], pass.grad);
    return std::vector{x_grad, summary_grad, of_columns[NormColumns::of_weight], of_columns[NormColumns::of_shift]};
  };
  return FirstOrderOp{"batch norm in pieces", forward, backward}({x, dense, options.weight, options.shift});
}

}  // namespace graphfit
