// The kernel knows z = n * scale + shift, where n is x + offset, normalised by row under layer norm. Batch norm is that
// with its column statistics folded into offset and scale.

#include "graphfit/ops/epilogue.h"

#include "core/fail.h"
#include "graphfit/ops/dropout.h"
#include "ops/column_moments.h"
#include "ops/device_switch.h"
#include "ops/dropout_mask.h"
#include "ops/edge_terms.h"
#include "ops/first_order.h"

namespace graphfit {
namespace {

using kernels::EpiloguePass;

/// What both passes give the kernel besides x. None of it has a gradient.
struct Folded {
  Tensor offset;
  Tensor scale;
  Tensor shift;
  Tensor row_statistics{};
  Tensor inverse_deviation{};  ///< of each column, under batch norm
  bool has_measured_columns = false;
  double eps = 0;
  bool relu = false;
  Mask mask{};

  /// [rows, width]; or for column sums, [2, width].
  Tensor run(EpiloguePass pass, const Tensor& x, const Tensor& grad = {}, const Tensor& corrections = {}) const {
    const Tensor dense = x.contiguous();
    kernels::Epilogue args{.types = {.float64 = x.scalar_type() == at::kDouble, .index64 = true},
                           .pass = pass,
                           .x = dense.const_data_ptr(),
                           .grad = optional_data(grad),
                           .offset = offset.const_data_ptr(),
                           .scale = scale.const_data_ptr(),
                           .shift = shift.const_data_ptr(),
                           .corrections = optional_data(corrections),
                           .row_statistics = row_statistics.defined() ? row_statistics.data_ptr() : nullptr,
                           .eps = eps,
                           .relu = relu,
                           .row_keys = static_cast<const int64_t*>(optional_data(mask.row_keys)),
                           .key = mask.key.bits(),
                           .threshold = mask.threshold(),
                           .kept_scale = mask.kept_scale(),
                           .rows = x.size(0),
                           .width = x.size(1),
                           .inverse_width = 1 / static_cast<double>(x.size(1))};
    Tensor y = at::empty({args.tasks(), (args.sums_columns() ? 2 : 1) * args.width}, x.options());
    args.y = y.data_ptr();
    run_kernel(args, y);
    if (!args.sums_columns()) return y;

    // LibTorch's sum would add the chunks in an order that depends on the threads.
    const std::array<int64_t, 2> one_row{0, args.tasks()};
    const Tensor on_gpu = x.is_cpu() ? Tensor() : at::arange(2, x.options().dtype(at::kLong)).mul_(args.tasks());
    Tensor sums = at::empty({2, args.width}, x.options());
    run_kernel(kernels::Spmm{.types = args.types,
                             .pattern = {.offsets = x.is_cpu() ? one_row.data() : on_gpu.const_data_ptr(),
                                         .rows = 1,
                                         .entries = args.tasks()},
                             .x = y.const_data_ptr(),
                             .x_rows = args.tasks(),
                             .y = sums.data_ptr(),
                             .width = 2 * args.width},
               sums);
    return sums;
  }
};

void fold_batch_norm(Folded& folded, const Tensor& x, const EpilogueOptions& options) {
  const auto rows = static_cast<double>(x.size(0));
  Tensor mean = options.running_mean;
  Tensor variance = options.running_var;
  folded.has_measured_columns = options.training && rows > 1;
  if (folded.has_measured_columns) mean = folded.run(EpiloguePass::moments, x)[0] / rows;
  folded.offset = folded.offset - mean;
  if (folded.has_measured_columns) {
    variance = folded.run(EpiloguePass::moments, x)[1] / rows;  // of deviations, so that a large mean cannot cancel it
    options.running_mean.lerp_(mean, options.momentum);
    options.running_var.lerp_(variance * (rows / (rows - 1)), options.momentum);
  }
  folded.inverse_deviation = (variance + options.eps).rsqrt_();
  folded.scale = folded.scale * folded.inverse_deviation;
}

Folded fold(const Tensor& x, const EpilogueOptions& options) {
  const at::AutoDispatchBelowAutograd constant;
  const auto vector = [&](const Tensor& given, double otherwise) {
    return given.defined() ? given.contiguous().detach() : at::full({x.size(1)}, otherwise, x.options());
  };
  Folded folded{.offset = vector(options.bias, 0),
                .scale = vector(options.weight, 1),
                .shift = vector(options.shift, 0),
                .eps = options.eps,
                .relu = options.relu};
  if (options.training && options.dropout != 0)
    folded.mask = checked_mask("epilogue", x, options.dropout, options.row_keys,
                               required_key("epilogue", options.dropout, options.key));
  if (options.norm == Norm::layer) folded.row_statistics = at::empty({x.size(0), 2}, x.options());
  if (options.norm == Norm::batch) fold_batch_norm(folded, x, options);
  return folded;
}

/// For x, bias, weight and shift.
std::vector<Tensor> epilogue_gradients(const Folded& folded, const Backward& pass) {
  const Tensor& x = pass.inputs[0];
  const Tensor sums = folded.run(EpiloguePass::gradient_sums, x, pass.grad);
  const Tensor weight_grad = folded.inverse_deviation.defined() ? sums[1] * folded.inverse_deviation : sums[1];
  // Not in one expression: when an allocation fails there, g++ 12 destroys a temporary whose scope has ended.
  Tensor corrections;
  if (folded.has_measured_columns) {
    const Tensor scaled = weight_grad * folded.inverse_deviation;
    corrections = at::stack({sums[0], scaled}).div_(x.size(0));
  } else {
    corrections = at::zeros_like(sums);
  }
  const Tensor x_grad = folded.run(EpiloguePass::input_gradient, x, pass.grad, corrections);
  Tensor bias_grad;
  if (pass.wants[1]) {
    const bool is_linear = !folded.has_measured_columns && !folded.row_statistics.defined();
    bias_grad = is_linear ? sums[0] * folded.scale : fold(x_grad, {}).run(EpiloguePass::moments, x_grad)[0];
  }
  return {x_grad, bias_grad, weight_grad, sums[0]};
}

/// `in` is x, bias, weight and shift.
Tensor composed_epilogue(const Folded& folded, const EpilogueOptions& options, const std::vector<Tensor>& in) {
  Tensor z = in[1].defined() ? in[0] + in[1] : in[0];
  if (options.norm == Norm::layer || folded.has_measured_columns) {
    const int64_t over = options.norm == Norm::layer ? 1 : 0;
    z = z - z.mean(over, /*keepdim=*/true);
    z = z * (z.square().mean(over, /*keepdim=*/true) + options.eps).rsqrt();
  } else if (options.norm == Norm::batch) {
    z = (z - options.running_mean) * folded.inverse_deviation;
  }
  if (in[2].defined()) z = z * in[2];
  if (in[3].defined()) z = z + in[3];
  if (options.relu) z = z.relu();
  return folded.mask.rate == 0 ? z : dropout(z, folded.mask.rate, folded.mask.row_keys, folded.mask.key);
}

}  // namespace

std::vector<std::string> enum_names(Norm /*norm*/) { return {"none", "layer", "graph", "batch"}; }

Tensor epilogue(const Tensor& x, const EpilogueOptions& options) {
  if (any_bfloat16(x)) return epilogue(widened(x), options);
  if (!x.defined() || x.dim() != 2 || x.size(1) > std::numeric_limits<int32_t>::max())
    fail("epilogue: needs x as [rows, width].");
  check_features("epilogue", x, x.size(0), "row", x.device());
  for (const Tensor& vector :
       {options.bias, options.weight, options.shift, options.running_mean, options.running_var}) {
    if (!vector.defined()) continue;
    check_features("epilogue", vector, x.size(1), "feature", x.device());
    check_alike("epilogue", x, {vector.unsqueeze(0)});
  }
  if (options.norm == Norm::graph) fail("epilogue: knows nothing of graphs, so it has no graph norm. Use GraphNorm.");
  if (options.norm == Norm::batch && !(options.running_mean.defined() && options.running_var.defined())) {
    fail("epilogue: batch norm needs running_mean and running_var.");
  }
  const Folded folded = fold(x, options);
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

Tensor column_moments(const Tensor& x) {
  if (any_bfloat16(x)) return column_moments(widened(x));
  const auto rows = static_cast<double>(std::max<int64_t>(x.size(0), 1));
  const auto forward = [rows](const std::vector<Tensor>& in) {
    Folded plain = fold(in[0], {});
    const Tensor mean = plain.run(EpiloguePass::moments, in[0])[0] / rows;
    plain.offset = -mean;
    return at::stack({mean, plain.run(EpiloguePass::moments, in[0])[1] / rows});
  };
  const auto backward = [rows](const Backward& pass) {
    const Folded slope{-pass.output[0], pass.grad[1] * (2 / rows), pass.grad[0] / rows};
    return std::vector{slope.run(EpiloguePass::forward, pass.inputs[0])};
  };
  return FirstOrderOp{"column_moments", forward, backward, /*keeps_inputs=*/true, /*keeps_output=*/true}({x});
}

}  // namespace graphfit
