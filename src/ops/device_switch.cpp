#include "ops/device_switch.h"

#include <atomic>

#include "core/fail.h"
#include "core/threads.h"
#include "graphfit/ops/message_passing.h"
#include "kernels/cpu/fused_gat.h"
#include "kernels/cpu/kernels.h"
#include "kernels/norm_columns.h"
#include "ops/cusparse_choice.h"

namespace graphfit {
namespace {

std::atomic<bool> deterministic_kernels = true;

/// Below this many elements, waking a thread costs more than it saves.
constexpr int64_t elements_per_part = 16384;

template <class Args>
kernels::Pattern rows_of(const Args& args) {
  return args.pattern;
}
kernels::Pattern rows_of(const kernels::ExtremeGradient& args) { return args.transposed; }
kernels::Pattern rows_of(const kernels::Epilogue& args) { return {.rows = args.tasks(), .entries = args.tasks()}; }
kernels::Pattern rows_of(const kernels::NormColumns& args) { return {.rows = args.width, .entries = args.width}; }
kernels::Pattern rows_of(const kernels::CellStep& args) { return {.rows = args.rows, .entries = args.rows}; }
kernels::Pattern rows_of(const kernels::Dropout& args) { return {.rows = args.rows, .entries = args.rows}; }

[[noreturn]] void refuse_type(const char* op, const Tensor& x) {
  fail("{}: needs a dense float32 or float64 tensor, but got {}. Convert it first.", op, x.toString());
}

}  // namespace

// Rows are cut into parts with equal numbers of entries, since a few hubs may hold most of the edges. Entries still
// differ in how well they are cached, so each thread takes several parts as it gets to them.
template <class Args>
void run_on_cpu(const Args& args) {
  constexpr int64_t parts_per_thread = 16;
  const kernels::Pattern pattern = rows_of(args);
  int64_t worthwhile = (pattern.entries + pattern.rows) * args.width / elements_per_part;
  if constexpr (std::is_same_v<Args, kernels::Epilogue>) worthwhile = args.rows * args.width / elements_per_part;
  if constexpr (std::is_same_v<Args, kernels::NormColumns>) worthwhile = args.chunks() * args.width / elements_per_part;
  const int64_t threads = std::min<int64_t>(worthwhile, op_threads());
  if (threads <= 1) return kernels::cpu::run(args, 0, pattern.rows);
  const int64_t parts = threads * std::clamp<int64_t>(worthwhile / threads / 16, 1, parts_per_thread);
  share_tasks(parts, [&](int64_t part) {
    kernels::cpu::run(args, kernels::cpu::balanced_start(pattern, args.types, part, parts),
                      kernels::cpu::balanced_start(pattern, args.types, part + 1, parts));
  });
}

template void run_on_cpu(const kernels::FusedGat&);

template <class Args>
void run_kernel(const Args& args, const Tensor& output) {
  if (output.numel() == 0) return;
  if (output.is_cpu()) return run_on_cpu(args);
  if constexpr (requires { run_ours_or_cusparse(args, output); }) {
    run_ours_or_cusparse(args, output);
  } else {
    launch_on_gpu(args, output.device());
  }
}

#define GRAPHFIT_INSTANTIATE(Args)       \
  template void run_on_cpu(const Args&); \
  template void run_kernel(const Args&, const Tensor&);
GRAPHFIT_FOR_EACH_KERNEL(GRAPHFIT_INSTANTIATE)
#undef GRAPHFIT_INSTANTIATE

void check_features(const char* op, const Tensor& x, int64_t rows, const char* row_noun, at::Device device) {
  check_stored(op, x, rows, row_noun, device);
  if (any_bfloat16(x)) refuse_type(op, x);
}

void check_stored(const char* op, const Tensor& x, int64_t rows, const char* row_noun, at::Device device) {
  if (!x.defined()) fail("{}: got an undefined tensor.", op);
  if (x.dim() == 0 || x.size(0) != rows) {
    fail("{}: needs a row for each of the {} {}s, but got the shape [{}].", op, rows, row_noun,
         fmt::join(x.sizes(), ", "));
  }
  if ((real_type(x) != at::kFloat && real_type(x) != at::kDouble) || x.layout() != at::kStrided) refuse_type(op, x);
  if (x.device() != device) {
    fail("{}: got a tensor on {} for a graph on {}. Move one with to(device).", op, x.device().str(), device.str());
  }
  if (!x.is_cpu() && !x.is_cuda()) fail("{}: runs on the CPU and on CUDA, but not on {}.", op, device.str());
}

void set_deterministic(bool deterministic) { deterministic_kernels = deterministic; }

bool is_deterministic() { return deterministic_kernels; }

std::string kernel_name(at::Device device) {
  if (device.is_cuda()) return is_deterministic() ? "cuda" : "cuda with cuSPARSE";
  return "cpu " + kernels::cpu::simd_targets().front();
}

}  // namespace graphfit
