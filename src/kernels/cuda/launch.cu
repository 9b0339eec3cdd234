// The kernels on a real device.

#include <cuda_runtime.h>

#include <string>

#include "graphfit/core/error.h"
#include "kernels/cuda/all_kernels.cuh"
#include "kernels/cuda/kernels.h"

namespace graphfit::kernels::cuda {
namespace {

struct StreamDevice {
  cudaStream_t stream;
  const Allocate& workspace;

  template <class... Arguments>
  void launch(void (*kernel)(Arguments...), const Geometry& geometry, Arguments... arguments) const {
    kernel<<<geometry.grid, geometry.block, geometry.shared_bytes, stream>>>(arguments...);
    if (const cudaError_t status = cudaGetLastError(); status != cudaSuccess) {
      throw Error(std::string("a CUDA kernel could not be launched: ") + cudaGetErrorString(status));
    }
  }
};

}  // namespace

template <class Args>
void launch(const Args& args, cudaStream_t stream, const Allocate& allocate) {
  const StreamDevice device{stream, allocate};
  launch_on(args, device);
}

#define GRAPHFIT_INSTANTIATE(Args) template void launch(const Args&, cudaStream_t, const Allocate&);
GRAPHFIT_FOR_EACH_KERNEL(GRAPHFIT_INSTANTIATE)

}  // namespace graphfit::kernels::cuda
