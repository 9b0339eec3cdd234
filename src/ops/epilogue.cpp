#include "graphfit/ops/epilogue.h"

#include "core/fail.h"
#include "graphfit/ops/dropout.h"
#include "ops/column_summary.h"
#include "ops/device_switch.h"
#include "ops/edge_terms.h"
#include "ops/first_order.h"
#include "ops/folded_epilogue.h"

namespace graphfit {
namespace {

using kernels::EpiloguePass;
using kernels::NormColumns;

FoldedEpilogue folded_with_norm(const Tensor& x, const EpilogueOptions& options) {
  FoldedEpilogue folded = FoldedEpilogue::of(x, options);
  if (options.norm == Norm::layer) folded.row_statistics = at::empty({x.size(0), 2}, real_options(x));
  if (options.norm != Norm::batch) return folded;
  folded.has_measured_columns = options.training && x.size(0) > 1;
  if (folded.has_measured_columns) {
    with_moments(NormColumns::Task::fold, x.detach(), [&](NormColumns args) {
      args.momentum = options.momentum;
      folded.fold_columns(args, options);
    });
  } else {
    folded.fold_columns(columns_task(NormColumns::Task::fold, x), options);
  }
  return folded;
}

/// For x, bias, weight and shift.
std::vector<Tensor> epilogue_gradients(const FoldedEpilogue& folded, const Backward& pass) {
  const Tensor& x = pass.inputs[0];
  if (!folded.has_measured_columns && !pass.wants[1] && !pass.wants[2] && !pass.wants[3])
    return {folded.run(EpiloguePass::input_gradient, x, pass.grad), {}, {}, {}};
  const Tensor of_columns = folded.column_gradients(x, pass.grad);
  const Tensor corrections = of_columns.slice(0, NormColumns::mean_correction);
  const Tensor x_grad = folded.run(EpiloguePass::input_gradient, x, pass.grad, corrections);
  Tensor bias_grad = of_columns[NormColumns::of_bias];
  if (pass.wants[1] && folded.row_statistics.defined()) bias_grad = column_summary(x_grad)[1].to(real_type(x));
  return {x_grad, bias_grad, of_columns[NormColumns::of_weight], of_columns[NormColumns::of_shift]};
}

/// `in` is x, bias, weight and shift.
Tensor composed_epilogue(const FoldedEpilogue& folded, const EpilogueOptions& options, const std::vector<Tensor>& in) {
  Tensor z = in[1].defined() ? in[0] + in[1] : widened(in[0]);
  if (options.norm == Norm::layer || folded.has_measured_columns) {
    const int64_t over = options.norm == Norm::layer ? 1 : 0;
    z = z - z.mean(over, /*keepdim=*/true);
    z = z * (z.square().mean(over, /*keepdim=*/true) + options.eps).rsqrt();
  } else if (options.norm == Norm::batch) {
    z = (z - options.running_mean) * folded.columns[NormColumns::last];
  }
  if (in[2].defined()) z = z * in[2];
  if (in[3].defined()) z = z + in[3];
  if (options.relu) z = z.relu();
  if (folded.mask.rate != 0) z = dropout(z, folded.mask.rate, folded.mask.row_keys, folded.mask.key);
  return z.to(in[0].scalar_type());
}

}  // namespace

std::vector<std::string> enum_names(Norm /*norm*/) { return {"none", "layer", "graph", "batch"}; }

void check_epilogue(const Tensor& x, const EpilogueOptions& options) {
  if (!x.defined() || x.dim() != 2 || x.size(1) > std::numeric_limits<int32_t>::max())
    fail("epilogue: needs x as [rows, width].");
  check_stored("epilogue", x, x.size(0), "row", x.device());
  for (const Tensor& vector :
       {options.bias, options.weight, options.shift, options.running_mean, options.running_var}) {
    if (!vector.defined()) continue;
    check_features("epilogue", vector, x.size(1), "feature", x.device());
    if (vector.dim() != 1 || vector.scalar_type() != real_type(x)) check_alike("epilogue", x, {vector.unsqueeze(0)});
  }
  if (options.norm == Norm::graph) fail("epilogue: knows nothing of graphs, so it has no graph norm. Use GraphNorm.");
  if (options.norm == Norm::batch && !(options.running_mean.defined() && options.running_var.defined())) {
    fail("epilogue: batch norm needs running_mean and running_var.");
  }
}

Tensor epilogue(const Tensor& x, const EpilogueOptions& options) {
  if (must_widen(x)) return epilogue(widened(x), options);
  check_epilogue(x, options);
  const FoldedEpilogue folded = folded_with_norm(x, options);
  return FirstOrderOp{"epilogue",
                      [folded](const std::vector<Tensor>& in) { return folded.run(EpiloguePass::forward, in[0]); },
                      [folded](const Backward& pass) { return epilogue_gradients(folded, pass); },
                      /*keeps_inputs=*/true,
                      /*keeps_output=*/false,
                      [folded, constants = EpilogueOptions{.norm = options.norm,
                                                           .running_mean = options.running_mean,
                                                           .eps = options.eps,
                                                           .relu = options.relu}](const std::vector<Tensor>& in) {
                        return composed_epilogue(folded, constants, in);
                      }}({x, options.bias, options.weight, options.shift});
}

}  // namespace graphfit
