#include "ops/device_switch.h"

#include <ATen/Parallel.h>

#include <atomic>

#include "core/fail.h"
#include "graphfit/ops/message_passing.h"
#include "kernels/cpu/kernels.h"

namespace graphfit {
namespace {

std::atomic<bool> deterministic_kernels = true;

/// Below this many elements, waking a thread costs more than it saves.
constexpr int64_t elements_per_thread = 32768;

template <class Args>
kernels::Pattern rows_of(const Args& args) {
  return args.pattern;
}
kernels::Pattern rows_of(const kernels::ExtremeGradient& args) { return args.transposed; }
kernels::Pattern rows_of(const kernels::Dropout& args) { return {.rows = args.rows, .entries = args.rows}; }

/// Threads get equal shares of the entries, not of the rows, since a few hubs may hold most of the edges.
template <class Args>
void run_on_cpu(const Args& args) {
  const kernels::Pattern pattern = rows_of(args);
  const int64_t parts = std::clamp<int64_t>((pattern.entries + pattern.rows) * args.width / elements_per_thread, 1,
                                            at::get_num_threads());
  at::parallel_for(0, parts, 1, [&](int64_t first_part, int64_t end_part) {
    kernels::cpu::run(args, kernels::cpu::balanced_start(pattern, args.types, first_part, parts),
                      kernels::cpu::balanced_start(pattern, args.types, end_part, parts));
  });
}

}  // namespace

template <class Args>
void run_kernel(const Args& args, const Tensor& output) {
  if (output.numel() == 0) return;
  output.is_cpu() ? run_on_cpu(args) : run_on_cuda(args, output);
}

template void run_kernel(const kernels::Spmm&, const Tensor&);
template void run_kernel(const kernels::EntryDots&, const Tensor&);
template void run_kernel(const kernels::Extreme&, const Tensor&);
template void run_kernel(const kernels::ExtremeGradient&, const Tensor&);
template void run_kernel(const kernels::Dropout&, const Tensor&);

void check_features(const char* op, const Tensor& x, int64_t rows, const char* row_noun, at::Device device) {
  if (!x.defined()) fail("{}: got an undefined tensor.", op);
  if (x.dim() == 0 || x.size(0) != rows) {
    fail("{}: needs a row for each of the {} {}s, but got the shape [{}].", op, rows, row_noun,
         fmt::join(x.sizes(), ", "));
  }
  if ((x.scalar_type() != at::kFloat && x.scalar_type() != at::kDouble) || x.layout() != at::kStrided) {
    fail("{}: needs a dense float32 or float64 tensor, but got {}. Convert it first.", op, x.toString());
  }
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
