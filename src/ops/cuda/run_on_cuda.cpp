#include <ATen/ATen.h>
#include <ATen/cuda/CUDAContextLight.h>
#include <c10/cuda/CUDAGuard.h>
#include <c10/cuda/CUDAStream.h>

#include "graphfit/ops/message_passing.h"
#include "kernels/cuda/kernels.h"
#include "ops/device_switch.h"

namespace graphfit {
namespace {

/// cuSPARSE takes plain products alone. It also rejects a matrix with more entries than cells, which duplicate edges
/// can cause.
bool suits_cusparse(const kernels::Spmm& args) {
  const kernels::Pattern& pattern = args.pattern;
  const auto aligned = [](const void* pointer) { return reinterpret_cast<uintptr_t>(pointer) % 16 == 0; };
  return pattern.entries > 0 && pattern.entries / pattern.rows < args.x_rows && pattern.offsets != nullptr &&
         pattern.columns != nullptr && pattern.ids == nullptr && args.row_scale == nullptr &&
         args.column_scale == nullptr && args.diagonal == nullptr &&
         std::ranges::all_of(std::array{pattern.offsets, pattern.columns, args.weight, args.x}, aligned);
}

void run_through_cusparse(kernels::Spmm args, const Tensor& output, const kernels::cuda::Allocate& allocate) {
  Tensor ones;
  if (args.weight == nullptr) {
    ones = at::ones({args.pattern.entries}, output.options());
    args.weight = ones.const_data_ptr();
  }
  kernels::cuda::cusparse_spmm(args, at::cuda::getCurrentCUDASparseHandle(), allocate);
}

}  // namespace

template <class Args>
void run_on_cuda(const Args& args, const Tensor& output) {
  const c10::cuda::CUDAGuard on_device(output.device());
  // Workspaces are tensors, so the caching allocator orders their reuse on the stream and the budget sees them.
  std::vector<Tensor> workspaces;
  const kernels::cuda::Allocate allocate = [&](size_t bytes) {
    return workspaces.emplace_back(at::empty({static_cast<int64_t>(bytes)}, output.options().dtype(at::kByte)))
        .data_ptr();
  };
  if constexpr (std::is_same_v<Args, kernels::Spmm>) {
    if (!is_deterministic() && suits_cusparse(args)) return run_through_cusparse(args, output, allocate);
  }
  kernels::cuda::launch(args, c10::cuda::getCurrentCUDAStream(), allocate);
}

#define GRAPHFIT_INSTANTIATE(Args) template void run_on_cuda(const Args&, const Tensor&);
GRAPHFIT_FOR_EACH_KERNEL(GRAPHFIT_INSTANTIATE)
#undef GRAPHFIT_INSTANTIATE

}  // namespace graphfit
