#include "ops/folded_epilogue.h"

#include <ATen/ATen.h>

#include "ops/device_switch.h"

namespace graphfit {

using kernels::EpiloguePass;
using kernels::NormColumns;

NormColumns columns_task(NormColumns::Task task, const Tensor& like) {
  return {.types = types_of(like), .task = task, .width = like.size(-1)};
}

void with_moments(NormColumns::Task task, const Tensor& x, const std::function<void(NormColumns)>& use) {
  const Tensor dense = x.contiguous();
  const Tensor moments = FoldedEpilogue().run(EpiloguePass::moments, dense);
  NormColumns args = columns_task(task, x);
  args.chunk_sums = moments.const_data_ptr();
  args.x = dense.const_data_ptr();
  args.rows = x.size(0);
  use(args);
}

FoldedEpilogue FoldedEpilogue::of(const Tensor& x, const EpilogueOptions& options) {
  const auto constant = [](const Tensor& given) { return given.defined() ? given.detach().contiguous() : given; };
  FoldedEpilogue folded{.offset = constant(options.bias),
                        .scale = constant(options.weight),
                        .shift = constant(options.shift),
                        .eps = options.eps,
                        .relu = options.relu};
  if (options.training && options.dropout != 0)
    folded.mask = checked_mask("epilogue", x, options.dropout, options.row_keys,
                               required_key("epilogue", options.dropout, options.key));
  return folded;
}

void FoldedEpilogue::fold_columns(NormColumns args, const EpilogueOptions& options) {
  const Tensor mean = options.running_mean.detach().contiguous();
  const Tensor variance = options.running_var.detach().contiguous();
  columns = at::empty({NormColumns::folded_parts, args.width}, mean.options());
  args.bias = optional_data(offset);
  args.weight = optional_data(scale);
  args.running_mean = mean.data_ptr();
  args.running_var = variance.data_ptr();
  args.eps = eps;
  args.folded = columns.data_ptr();
  run_kernel(args, columns);
  for (const auto& [given, dense] : {std::pair(options.running_mean, mean), {options.running_var, variance}}) {
    if (args.momentum != 0 && !given.is_contiguous()) given.detach().copy_(dense);
  }
  offset = columns[NormColumns::offset];
  scale = columns[NormColumns::scale];
}

Tensor FoldedEpilogue::run(EpiloguePass pass, const Tensor& x, const Tensor& grad, const Tensor& corrections) const {
  const Tensor dense = x.contiguous();
  kernels::Epilogue args{.types = types_of(x),
                         .pass = pass,
                         .x = dense.const_data_ptr(),
                         .grad = optional_data(grad),
                         .offset = optional_data(offset),
                         .scale = optional_data(scale),
                         .shift = optional_data(shift),
                         .corrections = optional_data(corrections),
                         .row_statistics = optional_output(row_statistics),
                         .eps = eps,
                         .relu = relu,
                         .row_keys = optional_output<const int64_t>(mask.row_keys),
                         .key = mask.key.bits(),
                         .threshold = mask.threshold(),
                         .kept_scale = mask.kept_scale(),
                         .rows = x.size(0),
                         .width = x.size(1),
                         .inverse_width = 1 / static_cast<double>(x.size(1))};
  Tensor y = args.sums_columns() ? at::empty({args.tasks(), 2 * args.width}, real_options(x))
                                 : at::empty(x.sizes(), x.options());
  args.y = y.data_ptr();
  run_kernel(args, y);
  return y;
}

Tensor FoldedEpilogue::column_gradients(const Tensor& x, const Tensor& grad, const Tensor& summary,
                                        const Tensor& summary_grad) const {
  const Tensor sums = run(EpiloguePass::gradient_sums, x, grad);
  Tensor gradients = at::empty({NormColumns::gradient_parts, x.size(1)}, real_options(x));
  NormColumns args = columns_task(NormColumns::Task::gradients, x);
  args.chunk_sums = sums.const_data_ptr();
  args.rows = x.size(0);
  args.summary = optional_output<double>(summary);
  args.summary_grad = optional_output<double>(summary_grad);
  args.weight = optional_data(scale);
  args.has_measured = has_measured_columns;
  args.folded = optional_output(columns);
  args.gradients = gradients.data_ptr();
  run_kernel(args, gradients);
  return gradients;
}

}  // namespace graphfit
